"""Rises and falls in a time series."""

from typing import NamedTuple

import numpy as np
from scipy.signal import find_peaks, peak_widths

from engine.types import FloatArray

MAD_TO_SD = 1.4826


class Rise(NamedTuple):
    """A peak in a series, as indices. From `start` to `end` it exceeds half its `prominence`."""

    start: int
    end: int
    peak: int
    prominence: float


def noise_of(changes: FloatArray) -> float:
    """Estimate a series' standard deviation from its short-term changes, robustly to steps."""
    return float(MAD_TO_SD * np.median(np.abs(changes)) / np.sqrt(2))


def rises(
    values: FloatArray, prominence: float | FloatArray, width: int, window: int | None = None
) -> list[Rise]:
    """Return the peaks of at least this prominence and width, with bases sought in a `window`."""
    heights = np.broadcast_to(prominence, values.shape)
    peaks, found = find_peaks(values, prominence=heights, wlen=window)
    bases = found["prominences"], found["left_bases"], found["right_bases"]
    _, _, left, right = peak_widths(values, peaks, prominence_data=bases)
    starts, ends = np.ceil(left).astype(int), np.floor(right).astype(int) + 1
    every = map(Rise, starts.tolist(), ends.tolist(), peaks.tolist(), bases[0].tolist())
    return [rise for rise in every if rise.end - rise.start >= width]
