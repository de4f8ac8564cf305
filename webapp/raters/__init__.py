"""Several raters: labelling blind, agreement, and settling disputes."""
