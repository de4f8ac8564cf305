"""Unbroken stretches of ticks or rows."""

import numpy as np

from engine.types import BoolArray, FloatArray, IntArray

SLACK = 1e-3
"""The tolerance, in seconds, for comparing times that were rounded."""


def runs_of(ticks: IntArray, bridge: int = 0) -> list[tuple[int, int]]:
    """Return the (start, end) of each stretch of ascending ticks. `end` is exclusive.

    Gaps of up to `bridge` ticks do not break a stretch.
    """
    if not len(ticks):
        return []
    breaks = np.flatnonzero(np.diff(ticks) > bridge + 1)
    starts, ends = ticks[np.r_[0, breaks + 1]], ticks[np.r_[breaks, -1]] + 1
    return list(zip(starts.tolist(), ends.tolist(), strict=True))


def bridged(marks: BoolArray, gap: int) -> BoolArray:
    """Return the marks with every gap of fewer than `gap` between them filled."""
    filled = marks.copy()
    for start, end in runs_of(np.flatnonzero(marks), gap - 1):
        filled[start:end] = True
    return filled


def timed_runs(
    marks: BoolArray, starts: FloatArray, ends: FloatArray, bridge: float = 0
) -> tuple[IntArray, IntArray]:
    """Return the first and the last row of each stretch of marked rows, given each row's times.

    Gaps of up to `bridge` seconds do not break a stretch.
    """
    if not len(rows := np.flatnonzero(marks)):
        return rows, rows
    breaks = np.flatnonzero(starts[rows[1:]] - ends[rows[:-1]] > bridge + SLACK)
    return rows[np.r_[0, breaks + 1]], rows[np.r_[breaks, -1]]
