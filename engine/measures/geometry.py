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
_SPAN = 0.72  # from `_LEFT` to `_RIGHT`, in face widths
_OUTER_CORNERS, _INNER_CORNERS = [33, 263], [133, 362]
_UPPER_LIDS, _LOWER_LIDS = [159, 386], [145, 374]
_UPPER_LIP, _LOWER_LIP = [82, 13, 312], [87, 14, 317]


def frontal_points(points: FloatArray) -> FloatArray:
    """Meshes (n, 468, 3) seen from the front: (n, 468, 2) in face widths from between the eyes."""

    def centre(which: list[int]) -> FloatArray:
        return points[:, which].mean(axis=1, dtype=np.float32)

    across, down = centre(_RIGHT) - centre(_LEFT), centre(_BOTTOM) - centre(_TOP)
    span = _length(across)[:, None]
    across = across / span
    down -= across * np.sum(down * across, axis=1, keepdims=True)
    axes = np.stack([across, down / _length(down)[:, None]], axis=2) * (_SPAN / span[:, None])
    return (points - centre(_OUTER_CORNERS + _INNER_CORNERS)[:, None]) @ axes


def by_side(frontal: FloatArray, pairs: Pairs) -> FloatArray:
    """(n, sides, pairs, 2), with x outwards, so that both sides read alike."""
    return frontal[:, np.transpose(pairs)] * np.array([[[-1, 1]], [[1, 1]]], np.float32)


def head_pose(pose: FloatArray) -> FloatArray:
    return pose


def gaze(faces: FacesInFrame) -> FloatArray:
    """(n, 2) degrees to the picture's right and up, from where the irises lie in the eyes."""
    outer, inner = faces.points[:, _OUTER_CORNERS, :2], faces.points[:, _INNER_CORNERS, :2]
    offsets = (faces.irises - (outer + inner) / 2).sum(axis=1)
    return offsets / _length(outer - inner).sum(axis=1, keepdims=True) * (150, -150)


def eye_opening(points: FloatArray) -> FloatArray:
    """(n, sides) the gap between the lids as a share of the eye's width."""
    gap = _length(points[:, _UPPER_LIDS, :2] - points[:, _LOWER_LIDS, :2])
    return gap / _length(points[:, _OUTER_CORNERS] - points[:, _INNER_CORNERS])


def lip_gap(frontal: FloatArray) -> FloatArray:
    return (frontal[:, _LOWER_LIP, 1] - frontal[:, _UPPER_LIP, 1]).mean(axis=1)


def _length(vectors: FloatArray) -> FloatArray:
    return np.maximum(np.linalg.norm(vectors, axis=-1), 1e-6)
