"""Where to cut a line of units in two. Weights have shape (units, features).

A cut is the index of the last unit on its left side. Given the units' `counts`, a cut that leaves
samples on both sides is chosen whenever there is one.
"""

import numpy as np

from engine.types import FloatArray, IntArray


def neighbour_correlations(weights: FloatArray) -> FloatArray:
    """Pearson's r between adjacent units, shape (units - 1,).

    A flat unit has no correlation, so it counts as 1 with another flat unit and 0 with the rest.
    """
    flat = np.ptp(weights, axis=1) == 0
    centred = weights - weights.mean(axis=1, keepdims=True)
    norms = np.linalg.norm(centred, axis=1)
    directions = centred / np.where(flat | (norms == 0), np.inf, norms)[:, None]
    correlations = (directions[:-1] * directions[1:]).sum(axis=1).clip(-1, 1)
    return np.where(flat[:-1] & flat[1:], 1.0, correlations)


def weakest_link(weights: FloatArray, counts: IntArray | None = None) -> int:
    """The paper's cut: between the neighbours that correlate least."""
    return _best_cut(-neighbour_correlations(weights), counts)


def widest_gap(weights: FloatArray, counts: IntArray | None = None) -> int:
    """The cut between the neighbours that lie farthest apart."""
    return _best_cut(np.linalg.norm(np.diff(weights, axis=0), axis=1), counts)


def _best_cut(merits: FloatArray, counts: IntArray | None) -> int:
    if counts is not None:
        on_left = np.cumsum(counts)[:-1]
        divides = (on_left > 0) & (on_left < counts.sum())
        if divides.any():
            merits = np.where(divides, merits, -np.inf)
    return int(merits.argmax())
