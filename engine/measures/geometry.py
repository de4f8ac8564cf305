"""Measures that the mesh and the irises give by geometry alone."""

from collections.abc import Sequence

import numpy as np

from engine.face.faces import FacesInFrame
from engine.types import FloatArray

Pairs = Sequence[tuple[int, int]]
"""Mesh points on the picture's left, each with its twin. One on the midline is its own twin."""

KEY_POINTS: Pairs = (
    (107, 336),
    (105, 334),
    (159, 386),
    (145, 374),
    (61, 291),
    (37, 267),
    (84, 314),
)
"""The inner and middle brow, the lids, the lip corner and the lips."""

_LEFT, _RIGHT = [33, 133, 127, 234], [263, 362, 356, 454]
_TOP, _BOTTOM = [10, 151, 168], [2, 98, 327]
SPAN = 0.72  # from `_LEFT` to `_RIGHT`, in face widths
_OUTER_CORNERS, _INNER_CORNERS = [33, 263], [133, 362]
_UPPER_LIDS, _LOWER_LIDS = [159, 386], [145, 374]

LEVEL_PITCH, _PITCH_GAIN = 6.0, 1.35  # the mesh's depth understates a nod
_DEGREES_PER_EYE, _PARALLAX = 177.0, 0.2


def frontal_points(points: FloatArray) -> FloatArray:
    """Turn (n, 468, 3) meshes to the front: (n, 468, 2) in face widths from between the eyes."""

    def centre(which: list[int]) -> FloatArray:
        return points[:, which].mean(axis=1, dtype=np.float32)

    across, down = centre(_RIGHT) - centre(_LEFT), centre(_BOTTOM) - centre(_TOP)
    span = _length(across)[:, None]
    across = across / span
    down -= across * np.sum(down * across, axis=1, keepdims=True)
    axes = np.stack([across, down / _length(down)[:, None]], axis=2) * (SPAN / span[:, None])
    return (points - centre(_OUTER_CORNERS + _INNER_CORNERS)[:, None]) @ axes


def by_side(frontal: FloatArray, pairs: Pairs) -> FloatArray:
    """Return paired points as (n, sides, pairs, 2), with x outwards so both sides read alike."""
    return frontal[:, np.transpose(pairs)] * np.array([[[-1, 1]], [[1, 1]]], np.float32)


def head_pose(pose: FloatArray) -> FloatArray:
    """Return the alignment's angles, (n, 3), with the pitch corrected."""
    return (pose - (0, LEVEL_PITCH, 0)) * (1, _PITCH_GAIN, 1)


def _iris_offsets(faces: FacesInFrame) -> FloatArray:
    """Return each iris's offset to the picture's right and up, (n, sides, 2), in eye widths.

    The unit is the mean width of both eyes.
    """
    outer, inner = faces.points[:, _OUTER_CORNERS, :2], faces.points[:, _INNER_CORNERS, :2]
    width = _length(outer - inner).mean(axis=1)[:, None, None]
    return (faces.irises - (outer + inner) / 2) / width * (1, -1)


def gaze_yaw(faces: FacesInFrame) -> FloatArray:
    """Return the eyes' yaw within the head, in degrees.

    An iris stands out from its eye's corners, so a turn of the head shifts it. That is removed.
    """
    offsets = _iris_offsets(faces)[..., 0].mean(axis=1)
    return _DEGREES_PER_EYE * offsets - _PARALLAX * faces.pose[:, 0]


def gaze_pitch_cues(faces: FacesInFrame) -> FloatArray:
    """Return each iris's height and the head's pitch, (n, sides, 2). The read-out adds the lids."""
    return np.dstack(np.broadcast_arrays(_iris_offsets(faces)[..., 1], faces.pose[:, 1:2]))


def eye_opening(points: FloatArray) -> FloatArray:
    """Return the gap between the lids as a share of the eye's width, shape (n, sides)."""
    gap = _length(points[:, _UPPER_LIDS, :2] - points[:, _LOWER_LIDS, :2])
    return gap / _length(points[:, _OUTER_CORNERS] - points[:, _INNER_CORNERS])


def _length(vectors: FloatArray) -> FloatArray:
    return np.maximum(np.linalg.norm(vectors, axis=-1), 1e-6)
