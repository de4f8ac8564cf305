"""Analyses of new video by a model, and the stretches that people mark on it."""
