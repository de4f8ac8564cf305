"""The repeats of a facial exercise, and how far and how fast each side moves in them.

A repeat is found on the mean of both sides, and both are then read at the same moments. Each side's
own maximum would credit a still side with its noise.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from scipy import ndimage

from engine.runs import SLACK, runs_of
from engine.types import BoolArray, FloatArray
from engine.video.ticks import RATE

HOLD = 0.4  # seconds that a repeat lasts at least; a blink or a twitch is briefer
AROUND = 3.0  # seconds beside a marker in which rest is sought, since markers come early and late
SPEED_SPAN = 1 / RATE
"""The seconds over which speed is measured, at any rate, so that cameras are comparable."""
_REST_SECONDS = 1.5  # on either side of a repeat
_SMOOTHING = 0.3  # seconds
_LEFT_REST, _REACHED, _APEX = 1 / 3, 0.45, 0.85
"""The thresholds of a repeat.

It starts above the first share of the largest movement, and must reach the second. Its apex is
where it passes the third share of its own peak.
"""


class Repeat(NamedTuple):
    """One repeat's change from rest to apex and its peak speed on the way, each (sides,).

    The speeds are NaN if the way there was not seen closely enough.
    """

    ranges: FloatArray
    speeds: FloatArray


def find_repeats(
    times: FloatArray, sides: FloatArray, marked: BoolArray, busy: BoolArray
) -> Iterator[Repeat]:
    """Yield each rise from rest that a marker covers, however small. A marker may hold several.

    Args:
        times: (n,) ascending, at any rate.
        sides: (n, sides) without missing values.
        marked: (n,) the rows within this exercise's markers.
        busy: (n,) those within another exercise's, which are rest only if there is no other.
    """
    if not marked.any() or len(times) < 2:
        return
    step, within = float(np.median(np.diff(times))), times[marked]
    first, last = (np.searchsorted(within, times + shift) for shift in (-AROUND, AROUND))
    for start, end in runs_of(np.flatnonzero(last > first)):
        rows = np.arange(start, end)
        if (~marked[rows] & ~busy[rows]).sum() * step >= HOLD:
            rows = rows[marked[rows] | ~busy[rows]]
        yield from _in_stretch(times[rows], sides[rows], marked[rows], step)


def _in_stretch(
    times: FloatArray, sides: FloatArray, marked: BoolArray, step: float
) -> Iterator[Repeat]:
    mean = ndimage.median_filter(sides.mean(axis=1), round(_SMOOTHING / step) | 1, mode="nearest")
    # Rest lies outside the markers, or a frown within one would make the rest pass for a rise.
    low = np.quantile(mean[~marked] if (~marked).sum() * step >= HOLD else mean, 0.15)
    if not marked.any() or (high := mean[marked].max()) <= low:
        return
    level = (mean - low) / (high - low)
    calm = np.flatnonzero(level <= _LEFT_REST)
    calm_times = times[calm]
    for start, end in runs_of(np.flatnonzero(level > _LEFT_REST)):
        peak = level[start:end].max()
        if peak < _REACHED or (end - start) * step < HOLD - SLACK or not marked[start:end].any():
            continue
        # From the nearest calm rows, which may lie across a gap.
        beside = times[[max(start - 1, 0), min(end, len(times) - 1)]]
        near = np.searchsorted(calm_times, beside + np.array([-1, 1]) * (_REST_SECONDS + SLACK))
        rest = np.median(sides[calm[slice(*near)]], axis=0)
        apex = start + np.flatnonzero(level[start:end] >= _APEX * peak)
        speeds = _peak_speeds(times, sides, start, apex[0])
        yield Repeat(np.median(sides[apex], axis=0) - rest, speeds)


def _peak_speeds(times: FloatArray, sides: FloatArray, start: int, apex: int) -> FloatArray:
    """Return each side's peak speed in a rise, or NaN if the rise was not seen closely enough.

    The rise is well under way at the row `start`, and almost over at `apex`.
    """
    if not start or np.diff(times[start - 1 : apex + 1]).max() > 1.5 * SPEED_SPAN:
        return np.full(sides.shape[1], np.nan)
    # Up to a span later than the apex, since a weak side may lag.
    edges = times[start] - 3 * SPEED_SPAN, times[apex] + SPEED_SPAN
    moments = times[slice(*np.searchsorted(times, np.add(edges, (-SLACK, SLACK))))]
    gains = [
        np.interp(moments + SPEED_SPAN, times, side) - np.interp(moments, times, side)
        for side in sides.T
    ]
    return np.max(gains, axis=1).clip(0) / SPEED_SPAN
