"""Fixed descriptors of aligned faces, the same for every person."""

from collections.abc import Callable

import numpy as np

from engine.face.faces import Faces
from engine.features.creases import DIRECTIONS
from engine.features.gradients import BINS
from engine.measures.features import CELLS, MESH_FEATURES, side_features
from engine.types import FloatArray

SHAPE_WEIGHT = 12.0
"""Scales the mesh's coordinates to match the histograms."""
CREASE_WEIGHT = 1.7
ONE_SIDED_YAW = 40
"""Degrees of yaw from which only the side that faces the camera is trusted."""

_CELL_WEIGHTS = np.repeat([1, CREASE_WEIGHT], [BINS, 2 * DIRECTIONS])
_WEIGHTS = np.r_[np.full(MESH_FEATURES, SHAPE_WEIGHT), np.tile(_CELL_WEIGHTS, len(CELLS[0]))]


def brightness(faces: Faces) -> FloatArray:
    """Return every pixel, scaled from 0 to 1, shape (n, pixels). This is the papers' input."""
    count, height, width = faces.images.shape
    return faces.images.reshape(count, height * width) / np.float32(255)


def edges_and_shape(faces: Faces) -> FloatArray:
    """Return (n, length): the sum of the `side_features` of both sides, then their difference.

    The further the head turns, the more of that sum comes from the side that faces the camera.
    """
    sides = side_features(faces) * (_WEIGHTS * 0.5**0.5).astype(np.float32)
    left, right = sides[:, 0], sides[:, 1]
    turn = np.clip(faces.pose[:, :1] / ONE_SIDED_YAW, -1, 1)
    both = (1 + turn) * left + (1 - turn) * right
    return np.hstack([both, right - left], dtype=np.float32)


def asymmetric_part(descriptors: FloatArray) -> FloatArray:
    """Return a view of the columns of `edges_and_shape` that hold differences between sides."""
    return descriptors[:, len(_WEIGHTS) :]


DESCRIPTORS: dict[str, Callable[[Faces], FloatArray]] = {
    "brightness": brightness,
    "guided": edges_and_shape,
}
