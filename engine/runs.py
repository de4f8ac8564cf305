"""Unbroken stretches of ticks."""

import numpy as np

from engine.types import IntArray


def runs_of(ticks: IntArray, bridge: int = 0) -> list[tuple[int, int]]:
    """The (start, end) of each stretch of ascending ticks, with `end` just past it.

    Gaps of up to `bridge` ticks do not break a stretch.
    """
    if not len(ticks):
        return []
    breaks = np.flatnonzero(np.diff(ticks) > bridge + 1)
    starts, ends = ticks[np.r_[0, breaks + 1]], ticks[np.r_[breaks, -1]] + 1
    return list(zip(starts.tolist(), ends.tolist(), strict=True))
