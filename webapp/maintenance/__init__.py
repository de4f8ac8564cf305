"""Backing up, checking, mending, removing and erasing."""
