"""Backing up, checking, repairing, removing and erasing."""
