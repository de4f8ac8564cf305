"""Care of the data: erasure, backup, restore and checking."""
