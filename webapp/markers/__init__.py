"""Stimulus markers: a study's marker tables, and the recordings that their rows apply to."""
