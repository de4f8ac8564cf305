"""What spans topics."""
