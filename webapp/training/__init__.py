"""Trained models and their FEMaps."""
