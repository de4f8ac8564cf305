"""Figures, and the picture of a FEMap that pages draw from."""
