"""The people whose expressions are studied."""
