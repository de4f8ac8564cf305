"""Unbroken stretches of ticks."""

import numpy as np

from engine.types import BoolArray, IntArray


def runs_of(ticks: IntArray, bridge: int = 0) -> list[tuple[int, int]]:
    """The (start, end) of each stretch of ascending ticks, with `end` just past it.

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
