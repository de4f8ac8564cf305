"""Whether, and how often, brows, lids and lips leave their rest.

Distances are the root mean square shift of those points, in thousandths of the face's width.
"""

from typing import NamedTuple

import numpy as np
import scipy

from engine.features.geometry import frontal_shape, joint_eye_opening
from engine.types import FloatArray

MOVES = 6.0
"""The least distance that counts as movement. Rest stays below 5, and faint expressions reach 7."""

_PER_DEGREE = 1.0  # how much the mesh bends when only the head turns
_ONSETS = (6, 15)  # ticks that a quick and a slow expression take to form
_BLINK_SURROUNDINGS, _BLINK_DEPTH = 11, 0.85
_SMOOTHING = 5
_JITTER_FACTOR, _MAX_NOISE = 4.8, 18.0  # noise reaches this multiple of the jitter, up to this
_REPETITION = 0.35  # the weakest that counts, as a share of the widest swing


class Movement(NamedTuple):
    """The largest change that no turn of the head explains, and how often the face left rest."""

    extent: float
    repetitions: int
    unsteady: bool = False  # the landmarks' jitter could account for the change


def movement_features(points: FloatArray, pose: FloatArray) -> FloatArray:
    """Return a row for each face: the eyes' opening, yaw, pitch, and then the shape."""
    shape = frontal_shape(points)
    scaled = shape * 1000 / shape.shape[1] ** 0.5
    return np.column_stack([joint_eye_opening(points), pose[:, :2], scaled])


def distance(a: FloatArray, b: FloatArray) -> FloatArray:
    """Return the distance between rows of `movement_features`, less what head turn explains."""
    change = a - b
    turn = np.linalg.norm(change[..., 1:3], axis=-1)
    return np.maximum(np.linalg.norm(change[..., 3:], axis=-1) - _PER_DEGREE * turn, 0)


def measure_movement(rows: FloatArray) -> Movement:
    """Measure the movement in consecutive rows of `movement_features`."""
    opening = rows[:, 0]
    eyes_open = opening >= _BLINK_DEPTH * scipy.ndimage.median_filter(
        opening, _BLINK_SURROUNDINGS, mode="mirror"
    )
    raw, rows = rows, scipy.ndimage.median_filter(rows[eyes_open], (_SMOOTHING, 1), mode="mirror")
    if len(rows) < 2:
        return Movement(0.0, 0)
    lags = [min(lag, len(rows) - 1) for lag in _ONSETS]
    before = np.concatenate([rows[:-lag] for lag in lags])
    after = np.concatenate([rows[lag:] for lag in lags])
    sizes = distance(after, before)
    extent = float(sizes.max())
    if extent < MOVES:
        return Movement(extent, 0)
    # Project on the principal axis of the large changes, along which head sway is small.
    changes = (after - before)[sizes > extent / 2, 3:]
    trace = rows[:, 3:] @ np.linalg.svd(changes, full_matrices=False)[2][0]
    swings = _count_swings(trace, max(MOVES, _REPETITION * float(np.ptp(trace))))
    jitter = float(np.quantile(np.linalg.norm(np.diff(raw[:, 3:], axis=0), axis=1), 0.25))
    unsteady = extent < min(_JITTER_FACTOR * jitter, _MAX_NOISE)
    return Movement(extent, max(1, (swings + 1) // 2), unsteady)


def _count_swings(trace: FloatArray, least: float) -> int:
    """Count the alternating rises and falls of at least `least`."""
    swings, heading = 0, 0
    low = high = float(trace[0])
    for value in trace.tolist():
        low, high = min(low, value), max(high, value)
        if heading <= 0 and value - low >= least:
            swings, heading, high = swings + 1, 1, value
        elif heading >= 0 and high - value >= least:
            swings, heading, low = swings + 1, -1, value
    return swings
