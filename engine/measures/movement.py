"""Blinks and speech, from how lids and lips move just before and after each frame.

Both work in seconds, so the frame rate and the place of a cut hardly matter.
"""

import numpy as np

from engine.types import BoolArray, FloatArray

REACH = 0.6
"""Seconds before and after a frame on which its result depends."""
_MAX_STEP = 0.35  # seconds; over a longer time without a face, nothing is interpolated

_BLINK_LAGS = np.arange(1, 13) / 30
_SHUT = 0.75  # of the opening before and after. The Iris model leaves shut lids well apart.

_SPEECH_LAGS = np.arange(-6, 6) / 10
_SPEECH_CHANGE = 0.008  # face widths in a tenth of a second
_MIN_CHANGES = 4


def blinking(seconds: FloatArray, opening: FloatArray) -> BoolArray:
    """Where the eyes, (n,), are much narrower than just before and just after.

    So eyes that stay shut or narrowed are no blink. At the very end, only what came before counts.
    """
    before, after = np.full((2, len(seconds)), np.nan)
    for lag in _BLINK_LAGS:
        before = np.fmax(before, _at(seconds - lag, seconds, opening))
        after = np.fmax(after, _at(seconds + lag, seconds, opening))
    return opening < _SHUT * np.fmin(before, after)


def lip_movement(seconds: FloatArray, lip_gap: FloatArray) -> FloatArray:
    """The median change of the lip gap in a tenth of a second. NaN marks a hidden mouth.

    An expression moves the lips once, and so hardly moves the median.
    """
    gaps = np.stack([_at(seconds + lag, seconds, lip_gap) for lag in _SPEECH_LAGS], axis=1)
    changes = np.abs(np.diff(gaps, axis=1))
    known = np.isfinite(changes).sum(axis=1)
    median = np.take_along_axis(np.sort(changes, axis=1), (known[:, None] - 1) // 2, axis=1)[:, 0]
    return np.where(known >= _MIN_CHANGES, median, 0)


def speaking(seconds: FloatArray, lip_gap: FloatArray) -> BoolArray:
    return lip_movement(seconds, lip_gap) > _SPEECH_CHANGE


def _at(times: FloatArray, seconds: FloatArray, values: FloatArray) -> FloatArray:
    """The values at other times, or NaN where no face was seen."""
    if len(seconds) < 2:
        return np.full(len(times), np.nan)
    times = times.round(6)  # or rounding would decide whether the first and last faces count
    seconds = seconds.round(6)
    after = np.searchsorted(seconds, times).clip(1, len(seconds) - 1)
    seen = seconds[after] - seconds[after - 1] <= _MAX_STEP
    return np.where(seen, np.interp(times, seconds, values, left=np.nan, right=np.nan), np.nan)
