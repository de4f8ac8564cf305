"""Scoring a subject's model on data that it was not trained on."""
