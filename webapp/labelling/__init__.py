"""A subject's category tree and the labels that people give it."""
