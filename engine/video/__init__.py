"""Decoding videos, stills and sound, and writing MP4 files."""
