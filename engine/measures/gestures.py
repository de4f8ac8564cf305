"""Nods and head shakes: the head swings to and fro about one axis, several times in a row.

A stroke is one swing, from a reversal to the next. A slow turn is one long stroke, and a glance
is two, so a gesture needs three. Strokes are found in the path of the nose, since speech and blinks
disturb the head's angles by degrees. The angles must agree, or it is the camera that moves.
"""

from collections.abc import Iterator
from itertools import pairwise

import numpy as np
import scipy

from engine.face.alignment import EXPRESSION_WINDOW
from engine.runs import runs_of
from engine.types import BoolArray, FloatArray

LAG, MEMORY = 0.6, 3.0
"""For a live view, the seconds until a frame can be judged, and the seconds of history needed."""

_RATE = 40  # steps a second, so that a reversal between two frames is found
_MAX_STEP = 0.35  # seconds; over a longer time without a face, nothing is interpolated
_JITTER = 0.025  # seconds over which the frames of a fast camera are averaged
_NOSE = np.array([0.55, 0.4])  # eye distances that it moves beyond the eyes, for a radian of turn

_MIN_STROKES = 3
_MIN_TRAVEL, _MAX_SECONDS = 0.03, 0.6  # of a stroke; the first is in eye distances
_MIN_DEGREES = 1.5  # by which the head turns in a gesture's median stroke
_ALIKE = 1 / 3  # the least ratio of a stroke to its neighbour; less is the head settling
_ON_AXIS = 1.5  # how much more the nose swings along the gesture's axis than across it
_STILL = 0.2  # below this share of a stroke's top speed, the head only drifts


def nods_and_shakes(
    seconds: FloatArray, pose: FloatArray, to_frame: FloatArray, blink: BoolArray
) -> tuple[BoolArray, BoolArray]:
    """Return whether the head nods, and whether it shakes, at each of `seconds`.

    `pose`, `to_frame` and `blink` are those of `Measurements`, as the camera saw them.
    """
    nod, shake = np.zeros((2, len(seconds)), bool)
    steps = np.diff(seconds)
    gaps = np.flatnonzero((steps > _MAX_STEP) | (steps <= 0)) + 1
    for rows in np.split(np.arange(len(seconds)), gaps):
        is_open = ~blink[rows]  # shut lids pull the mesh aside
        if is_open.sum() <= _MIN_STROKES:
            continue
        times, angles = seconds[rows] - seconds[rows[0]], pose[rows, :2].astype(float)
        series = np.hstack([_nose_path(angles, to_frame[rows].astype(float)), angles])
        across, up, yaw, pitch = (
            _resampled(times, np.interp(times, times[is_open], each[is_open])) for each in series.T
        )
        for marks, *paths in ((nod, up, across, pitch), (shake, across, up, yaw)):
            for gesture in _gestures(*paths):
                marks[rows[slice(*np.searchsorted(times * _RATE, gesture))]] = True
    return nod, shake


def _nose_path(angles: FloatArray, to_frame: FloatArray) -> FloatArray:
    """Return (n, 2) how far the nose has moved to the face's right and up, in eye distances."""
    window = EXPRESSION_WINDOW
    eyes = to_frame @ (window.width / 2, window.eye_row, 1)
    moves = (np.linalg.pinv(to_frame[1:, :, :2]) @ np.diff(eyes, axis=0)[..., None])[..., 0]
    path = np.vstack([(0, 0), moves.cumsum(axis=0)]) * (1, -1) / window.eye_distance
    return np.asarray(path + _NOSE * np.sin(np.radians(angles)))


def _resampled(times: FloatArray, values: FloatArray) -> FloatArray:
    """Return the values at `_RATE`. A spline restores the peaks that ten frames a second miss."""
    step = float(np.median(np.diff(times)))
    even = np.interp(np.arange(0, times[-1] + step / 2, step), times, values)
    even = scipy.ndimage.gaussian_filter1d(even, _JITTER / step, mode="nearest")
    places = np.arange(0, times[-1], 1 / _RATE) / step
    return np.asarray(scipy.ndimage.map_coordinates(even, [places], order=5, mode="nearest"))


def _gestures(
    along: FloatArray, across: FloatArray, angle: FloatArray
) -> Iterator[tuple[int, int]]:
    """Yield the start and end of each run of quick, alike strokes `along` one axis."""
    strokes = [_moving_part(along, *ends) for ends in pairwise(_reversals(along))]
    if len(strokes) < _MIN_STROKES:
        return
    starts, ends = np.transpose(strokes)
    travels = along[ends] - along[starts]
    sizes, turns = abs(travels), (angle[ends] - angle[starts]) * np.sign(travels)
    is_quick = ends - starts <= _MAX_SECONDS * _RATE
    is_linked = (
        (is_quick[:-1] & is_quick[1:])
        & (np.diff(starts + ends) / 2 <= _MAX_SECONDS * _RATE)
        & (np.minimum(sizes[:-1], sizes[1:]) >= _ALIKE * np.maximum(sizes[:-1], sizes[1:]))
    )
    for first, last in runs_of(np.flatnonzero(is_linked)):
        span = slice(starts[first], ends[last] + 1)
        if (
            last + 1 - first >= _MIN_STROKES
            and np.median(turns[first : last + 1]) >= _MIN_DEGREES
            # The spread of the speed, to which a steady turn adds nothing.
            and np.diff(along[span]).std() > _ON_AXIS * np.diff(across[span]).std()
        ):
            yield span.start, span.stop


def _reversals(path: FloatArray) -> list[int]:
    """Return the steps of the extremes between which the path covers `_MIN_TRAVEL`."""
    values, found = path.tolist(), list[int]()
    turning = np.flatnonzero(np.diff(np.sign(np.diff(path)))) + 1
    low = high = direction = 0
    for step in [*turning.tolist(), len(values) - 1]:
        low = step if values[step] < values[low] else low
        high = step if values[step] > values[high] else high
        if direction <= 0 and values[step] - values[low] >= _MIN_TRAVEL:
            found.append(low)
            high, direction = step, 1
        elif direction >= 0 and values[high] - values[step] >= _MIN_TRAVEL:
            found.append(high)
            low, direction = step, -1
    return [*found, high if direction > 0 else low]


def _moving_part(path: FloatArray, start: int, end: int) -> tuple[int, int]:
    """Return a stroke's ends, without the stillness or drift before and after its quickest step."""
    speeds = np.diff(path[start : end + 1]) * np.sign(path[end] - path[start])
    quickest = int(speeds.argmax())
    slow = np.flatnonzero(speeds < _STILL * speeds[quickest])
    before, after = slow[slow < quickest].max(initial=-1), slow[slow > quickest]
    return start + before + 1, start + after.min(initial=len(speeds))
