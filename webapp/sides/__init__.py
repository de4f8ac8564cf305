"""A subject's left and right in marked exercises, over visits."""
