"""A study as files: tables, codebook, ELAN, figures and methods."""
