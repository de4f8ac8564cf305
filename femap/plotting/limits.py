"""How much fits into a figure. Pages keep to this too, and need no Matplotlib to know it."""

MAX_CONDITIONS, MAX_LEVELS, MAX_STIMULI = 12, 40, 20
MAX_VECTOR_POINTS = 2000  # with more points, an SVG embeds them as a bitmap
