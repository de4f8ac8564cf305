"""Renaming, merging and removing a study's own labels."""
