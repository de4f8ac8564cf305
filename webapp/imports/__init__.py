"""Importing files from uploads, manifests and the demo."""
