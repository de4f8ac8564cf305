"""Speech, from lips that part and close again and again, and from a voice where there is one.

The lips say who speaks, and the sound says when. They are read ten times a second at any rate.
"""

from collections.abc import Callable

import numpy as np
import scipy
from numpy.lib.stride_tricks import sliding_window_view

from engine.runs import bridged, runs_of
from engine.types import BoolArray, FloatArray

Heard = Callable[[FloatArray], BoolArray]
"""A function that says whether the sound track holds a voice at each of the given seconds."""

LAG, MEMORY = 0.6, 3.0
"""For a live view, the seconds until a frame can be judged, and the seconds of history needed."""

_RATE = 10  # steps a second, in which the spans below count
_MAX_STEP = 0.35  # seconds; over a longer time without a mouth, nothing is interpolated

_JITTER = 0.003  # face widths, as is the next
_ARTICULATED = 0.016  # speech typically has 0.07 to 0.2
_WINDOW, _PAUSE = 13, 5
_CHEWS_PER_SECOND, _CHEWING_WINDOW, _STEADY = np.arange(0.8, 2.3, 0.1), 25, 0.85
_TRUST_WINDOW, _MIN_VOICED = 301, 0.5
_SYLLABLES, _QUIET_WORDS = 5, 9
_PHRASE = 7
"""Without a voice, a briefer movement of the lips is as often the start of an expression."""

# Mesh points.
_INNER_LIPS, _OUTER_LIPS = ([82, 13, 312], [87, 14, 317]), ([37, 0, 267], [84, 17, 314])
_CORNERS = 61, 291


def lip_parting(frontal: FloatArray) -> FloatArray:
    """Return how far the lips of (faces, points, axes) are parted and rounded, in face widths.

    Some people speak with their lips all but shut, so the lips' outline counts beside their gap.
    """
    inner, outer = (
        (frontal[:, lower, 1] - frontal[:, upper, 1]).mean(axis=1)
        for upper, lower in (_INNER_LIPS, _OUTER_LIPS)
    )
    width = frontal[:, _CORNERS[1], 0] - frontal[:, _CORNERS[0], 0]
    return np.asarray(inner + outer - width / 2) / 2


def speaking(seconds: FloatArray, parting: FloatArray, heard: Heard | None = None) -> BoolArray:
    """Return whether the person speaks at each of `seconds`.

    `parting` is the `lip_parting`, or NaN where the lips are hidden.
    The sound is asked for only if the lips might speak.
    """
    seen = np.isfinite(parting)
    if seen.sum() < 2:
        return np.zeros(len(seconds), bool)
    steps = np.round(seconds * _RATE).astype(int)
    grid, steps = np.arange(steps[0], steps[-1] + 1) / _RATE, steps - steps[0]
    if len(grid) < 3:
        return np.zeros(len(seconds), bool)
    lips = _steady_path(grid, seconds[seen], parting[seen])
    articulated = (_articulation(lips) > _ARTICULATED) & ~_chewing(lips)
    plain = articulated & _moving(lips, 2 * _JITTER)
    alone = scipy.ndimage.grey_opening(plain, _PHRASE)
    if heard is None or not plain.any():
        return np.asarray(alone[steps] & seen)
    # A track that lacks most of what the lips plainly say, as with music or a dead microphone,
    # cannot overrule them.
    voiced, every = (_sum_nearby(each, _TRUST_WINDOW) for each in (plain & heard(grid), plain))
    unheard = alone & (voiced < _MIN_VOICED * every)
    own = _widened(_own_voice(plain, heard(grid)), 3)
    return ((own[steps] & heard(seconds)) | unheard[steps]) & seen


def _own_voice(plain: BoolArray, voice: BoolArray) -> BoolArray:
    """Mark the parts of each utterance that are this person's.

    `plain` marks where the lips plainly speak. A word may hardly move them, so short gaps are
    bridged, also at an utterance's ends. Lips that stop long before the voice have handed over to
    someone else, and lips that barely overlap an utterance have no part in it.
    """
    own = np.zeros(len(voice), bool)
    for start, end in runs_of(np.flatnonzero(voice)):
        if plain[start:end].sum() >= min(_SYLLABLES, (end - start) / 2):
            own[start:end] = bridged(np.r_[True, plain[start:end], True], _QUIET_WORDS)[1:-1]
    return own


def _steady_path(grid: FloatArray, seconds: FloatArray, parting: FloatArray) -> FloatArray:
    """Return the parting at `grid`, without its jitter and without its changes while unseen."""
    changes = np.where(np.diff(seconds) > _MAX_STEP, 0, np.diff(parting))
    path, held = [], 0.0
    for value in np.interp(grid, seconds, np.r_[0, np.cumsum(changes)]).tolist():
        held = min(max(held, value - _JITTER / 2), value + _JITTER / 2)
        path.append(held)
    return np.array(path)


def _articulation(lips: FloatArray) -> FloatArray:
    """Return how far the lips travel around each step, beyond one opening and one closing.

    A yawn, a gasp or a smile needs no more than those, however large or quick it is.
    """
    windows = _windows(lips, _WINDOW)
    there_and_back = np.abs(windows - windows[:, :1]) + np.abs(windows - windows[:, -1:])
    return np.asarray(np.abs(np.diff(windows)).sum(axis=1) - there_and_back.max(axis=1))


def _chewing(lips: FloatArray) -> BoolArray:
    """Mark where the lips keep to one rhythm that is slower than syllables."""
    speeds = _windows(np.gradient(lips), _CHEWING_WINDOW)
    phases = 2j * np.pi * np.outer(np.arange(_CHEWING_WINDOW) / _RATE, _CHEWS_PER_SECOND)
    explained = 2 * np.abs(speeds @ np.exp(phases)).max(axis=1) ** 2 / _CHEWING_WINDOW
    steady = explained > _STEADY * np.square(speeds).sum(axis=1)
    return _widened(steady, _CHEWING_WINDOW)


def _moving(lips: FloatArray, least: float) -> BoolArray:
    """Mark both ends of each step over `least`, and the short pauses between such steps."""
    moved = np.abs(np.diff(lips)) > least
    return bridged(np.r_[False, moved] | np.r_[moved, False], _PAUSE)


def _widened(marks: BoolArray, size: int) -> BoolArray:
    return np.asarray(scipy.ndimage.maximum_filter1d(marks, size))


def _windows(values: FloatArray, size: int) -> FloatArray:
    return sliding_window_view(np.pad(values, size // 2, "edge"), size)


def _sum_nearby(marks: BoolArray, size: int) -> FloatArray:
    return np.asarray(scipy.ndimage.convolve1d(marks.astype(float), np.ones(size), mode="constant"))
