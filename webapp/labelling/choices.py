"""What a search for categories can be given. The command line reads this before the app."""

DEFAULT_PRESET, DEFAULT_SEED = "default", 0
LARGEST_SEED = 2**32 - 1
