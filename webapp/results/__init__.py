"""A study's results: time per label, compared by stimulus and group."""
