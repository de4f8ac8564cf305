"""The shape of brows, lids and lips in the face mesh, with the head's turn taken out."""

import numpy as np

from engine.measures.geometry import SPAN, frontal_points
from engine.types import FloatArray

_LEFT_BROW = (70, 63, 105, 66, 107, 46, 53, 52, 65, 55)
_RIGHT_BROW = (300, 293, 334, 296, 336, 276, 283, 282, 295, 285)
_LIDS = (160, 159, 158, 144, 145, 153, 387, 386, 385, 373, 374, 380)
_OUTER_LIPS = (61, 40, 37, 0, 267, 270, 291, 321, 314, 17, 84, 91)
_INNER_LIPS = (78, 81, 13, 311, 308, 402, 14, 178)
_NOSE_AND_JAW = (98, 327, 2, 205, 425, 50, 280, 152, 172, 397)
_MOVING = [*_LEFT_BROW, *_RIGHT_BROW, *_LIDS, *_OUTER_LIPS, *_INNER_LIPS, *_NOSE_AND_JAW]


def frontal_shape(points: FloatArray) -> FloatArray:
    """Return (n, features): x and y of the moving points of (n, 468, 3) meshes, from the front."""
    shape = frontal_points(points)[:, _MOVING] / SPAN
    return shape.reshape(len(points), 2 * len(_MOVING)).astype(np.float32)


def joint_eye_opening(points: FloatArray) -> FloatArray:
    """Return the gap between the lids as a share of the eyes' width, for both together, (n,)."""
    flat = points[:, [159, 386, 145, 374, 33, 362, 133, 263], :2].astype(np.float32)
    gap = _centre(flat, [0, 1]) - _centre(flat, [2, 3])
    width = _centre(flat, [4, 5]) - _centre(flat, [6, 7])
    return (_length(gap) / _length(width))[:, 0]


def _centre(points: FloatArray, which: list[int]) -> FloatArray:
    return points[:, which].mean(axis=1, dtype=np.float32)


def _length(vectors: FloatArray) -> FloatArray:
    return np.maximum(np.linalg.norm(vectors, axis=1, keepdims=True), 1e-6)
