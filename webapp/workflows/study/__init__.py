"""A study as a whole: its overview, bulk import, raters and results."""
