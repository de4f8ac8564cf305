"""Exporting a study as tables, a codebook, ELAN files, figures and methods."""
