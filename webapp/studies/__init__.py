"""Studies, their labels, and who may see them."""
