"""Steadying each face's readings by those just before it."""

import numpy as np

from engine.model.features import Features
from engine.types import IntArray

LIKENESS = 1.0
"""In units of noise. Faces much further apart than this show different expressions."""


def smooth(features: Features, ticks: IntArray, window: int) -> Features:
    """Average each reading with the like ones of the last `window` ticks, never across a gap.

    Weighing by likeness evens out speech and jitter, yet lets a new expression through at once.
    """
    rows, vectors = features.joined().astype(np.float64), features.vectors
    total, weight = rows.copy(), np.ones((len(rows), 1))
    for lag in range(1, window):
        now = lag + np.flatnonzero(ticks[lag:] - ticks[:-lag] == lag)
        change = np.square(vectors[now] - vectors[now - lag]).sum(axis=1, keepdims=True)
        likeness = np.exp(-change / (2 * LIKENESS**2))
        total[now] += likeness * rows[now - lag]
        weight[now] += likeness
    return Features.from_joined(total / weight)
