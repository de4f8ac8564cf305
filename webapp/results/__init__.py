"""A study's results: trials, time courses and contrasts, and time per label."""
