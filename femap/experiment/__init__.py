"""From a recording's measures and its events to trials, time courses and contrasts."""
