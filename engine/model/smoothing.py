"""Steadying each face's readings by those just before it."""

import numpy as np

from engine.types import FloatArray, IntArray


def smooth(rows: FloatArray, ticks: IntArray, window: int) -> FloatArray:
    """Average each of (n, d) over the last `window` ticks, but never across a missing one."""
    total, count = rows.astype(np.float64), np.ones((len(rows), 1))
    for lag in range(1, window):
        now = lag + np.flatnonzero(ticks[lag:] - ticks[:-lag] == lag)
        total[now] += rows[now - lag]
        count[now] += 1
    return total / count
