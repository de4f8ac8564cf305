"""Deciding whether a retrained model replaces a subject's results."""
