"""Steadying each face's readings by those just before it."""

import numpy as np

from engine.model.readings import Readings
from engine.types import IntArray

LIKENESS = 1.0
"""In units of noise. Faces much further apart than this show different expressions."""


def smooth(readings: Readings, ticks: IntArray, window: int) -> Readings:
    """Average each reading with the like ones of the last `window` ticks, never across a gap.

    Weighing by likeness evens out speech and jitter, yet lets a new expression through at once.
    """
    rows, features = readings.joined().astype(np.float64), readings.features
    total, weight = rows.copy(), np.ones((len(rows), 1))
    for lag in range(1, window):
        now = lag + np.flatnonzero(ticks[lag:] - ticks[:-lag] == lag)
        change = np.square(features[now] - features[now - lag]).sum(axis=1, keepdims=True)
        likeness = np.exp(-change / (2 * LIKENESS**2))
        total[now] += likeness * rows[now - lag]
        weight[now] += likeness
    return Readings.from_joined(total / weight)
