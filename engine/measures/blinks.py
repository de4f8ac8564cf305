"""Blinks, from how far and how briefly both eyes narrow."""

from collections.abc import Iterator

import numpy as np
import scipy

from engine.types import BoolArray, FloatArray, IntArray

_LIMITS = ((0.3, 0.8), (0.5, 0.6), (0.8, 0.5))
"""Pairs of a blink's longest duration in seconds, and the share of opening it must fall below.

Many quick blinks are partial, and the Iris model leaves even shut lids well apart. A glance down
or a squint narrows the eyes as much as those, but for longer.
"""
_MIN_DROP, _MIN_OPEN = 0.06, 0.22  # eye widths; less is the jitter of shut lids
_BOTH_EYES = 0.5  # in a wink, one eye closes by less than this share of the other's closing
_MAX_STEP = 0.35  # seconds; over a longer time without a face, nothing is interpolated
_MIN_PAUSE = 0.07  # seconds between two blinks
_GRID = 0.01


def blinking(
    seconds: FloatArray,
    opening: FloatArray,
    between: FloatArray | None = None,
    *,
    ongoing: bool = False,
) -> BoolArray:
    """Return whether a blink falls between each row's time and the next row's.

    Where there is room, an unmarked row is left between two blinks, so that runs can be counted.

    Args:
        opening: (n, 2) of each eye.
        between: (m, 3) the seconds and both openings of frames between the rows.
        ongoing: the last row is the present, so eyes that have just narrowed count.
    """
    samples = np.column_stack([seconds, opening])
    if between is not None:
        samples = np.vstack([samples, between])
        samples = samples[np.argsort(samples[:, 0], kind="stable")]
    marks = np.zeros(len(seconds), bool)
    earlier = -2  # the row in which the previous blink was narrowest
    for stretch in np.split(samples, np.flatnonzero(np.diff(samples[:, 0]) > _MAX_STEP) + 1):
        for times in _blinks(stretch[:, 0], stretch[:, 1:], ongoing):
            first, narrowest, last = (np.searchsorted(seconds, times, "right") - 1).tolist()
            if narrowest > earlier + 1:
                first = max(first, earlier + 2)
                marks[first - 1 : first] = False
            marks[first : last + 1], earlier = True, narrowest
    return marks


def _blinks(seconds: FloatArray, opening: FloatArray, ongoing: bool) -> Iterator[FloatArray]:
    """Yield the times of each blink's first, narrowest and last frame."""
    if len(seconds) < 2:
        return
    grid = np.arange(seconds[0], seconds[-1] + _GRID, _GRID)
    even = [np.interp(grid, seconds, eye) for eye in opening.T]
    shut = np.zeros(len(seconds), bool)
    for span, share in _LIMITS:
        # A closing fills every dip that is briefer than its span. Of a dip that the recording
        # cuts off, the length is unknown, so it must be deep.
        mode = "mirror" if ongoing or span > _LIMITS[0][0] else "nearest"
        filled = [
            scipy.ndimage.grey_closing(eye, round(span / _GRID) | 1, mode=mode) for eye in even
        ]
        around = np.column_stack([np.interp(seconds, grid, eye) for eye in filled])
        drops = around - opening
        shut |= (
            (opening.sum(axis=1) < share * around.sum(axis=1))
            & (drops.min(axis=1) > _BOTH_EYES * drops.max(axis=1))
            & (drops.mean(axis=1) > _MIN_DROP)
            & (around.mean(axis=1) > _MIN_OPEN)
        )
    for frames in _groups(np.flatnonzero(shut), seconds):
        yield seconds[[frames[0], frames[opening[frames].sum(axis=1).argmin()], frames[-1]]]


def _groups(frames: IntArray, seconds: FloatArray) -> list[IntArray]:
    apart = (np.diff(frames) > 1) & (np.diff(seconds[frames]) > _MIN_PAUSE)
    return np.split(frames, np.flatnonzero(apart) + 1) if len(frames) else []
