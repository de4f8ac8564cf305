"""From aligned faces to long rows of numbers, before anything is learnt about the person."""

from collections.abc import Callable

import numpy as np

from engine.face.faces import Faces
from engine.features.geometry import frontal_shape
from engine.features.gradients import gradient_histograms
from engine.types import BoolArray, FloatArray

SHAPE_WEIGHT = 12.0
"""Brings the mesh's movements, in face widths, to the scale of the histograms'."""


def brightness(faces: Faces) -> FloatArray:
    """The papers' input: every pixel, 0 to 1."""
    count, height, width = faces.images.shape
    return faces.images.reshape(count, height * width) / np.float32(255)


def edges_and_shape(faces: Faces) -> FloatArray:
    """Gradient histograms, which see creases and teeth, beside the mesh, which ignores light."""
    cells = gradient_histograms(faces.images)
    edges = cells[:, _inside_face(*cells.shape[1:3])]
    edges = edges.reshape(len(edges), edges.shape[1] * edges.shape[2])
    return np.hstack([edges, SHAPE_WEIGHT * frontal_shape(faces.points)])


def _inside_face(rows: int, columns: int) -> BoolArray:
    """The cells that never show the room: nearly the whole width at the brows, half at the chin."""
    from_middle = np.abs((np.arange(columns) + 0.5) / columns - 0.5)
    down = (np.arange(rows)[:, None] + 0.5) / rows
    return from_middle < 0.46 - 0.25 * down


DESCRIPTORS: dict[str, Callable[[Faces], FloatArray]] = {
    "brightness": brightness,
    "guided": edges_and_shape,
}
