"""Descriptors of aligned faces, and the feature space that is learnt on them for a subject."""
