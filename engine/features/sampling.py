"""Subsamples, so that fitting costs the same however long the recordings are."""

import numpy as np

from engine.types import FloatArray, IntArray


def balanced_sample(groups: IntArray, limit: int, rng: np.random.Generator) -> IntArray:
    """Return ascending indices of at most `limit` rows, thinning the largest groups first."""
    if len(groups) <= limit:
        return np.arange(len(groups))
    shuffled = rng.permutation(len(groups))
    by_group = shuffled[np.argsort(groups[shuffled], kind="stable")]
    in_order = groups[by_group]
    rank_in_group = np.arange(len(groups)) - np.searchsorted(in_order, in_order)
    return np.sort(by_group[np.argsort(rank_in_group, kind="stable")[:limit]])


def unusual_sample(rows: FloatArray, limit: int, rng: np.random.Generator) -> IntArray:
    """Return ascending indices of at most `limit` rows, favouring those far from the median."""
    if len(rows) <= limit:
        return np.arange(len(rows))
    distances = np.square(rows - np.median(rows, axis=0), dtype=float).sum(axis=1)
    odds = distances + np.median(distances) + 1e-9
    return np.sort(rng.choice(len(rows), limit, replace=False, p=odds / odds.sum()))


def spread(frames: IntArray, limit: int) -> IntArray:
    """Return at most `limit` of the frames, evenly spaced."""
    count = min(limit, len(frames))
    return frames[np.arange(count) * len(frames) // max(count, 1)]
