"""From aligned faces to long rows of numbers, before anything is learnt about the person."""

import math
from collections.abc import Callable

import numpy as np

from engine.face.faces import Faces
from engine.features.creases import crease_strengths
from engine.features.geometry import frontal_shape
from engine.features.gradients import gradient_histograms
from engine.types import BoolArray, FloatArray

SHAPE_WEIGHT = 8.0
"""Brings the mesh's movements, in face widths, to the scale of the histograms'."""
CREASE_WEIGHT = 1.7
ASYMMETRY_WEIGHT = 0.5
"""Most of what differs between the sides is a turned head or light from one side."""


def brightness(faces: Faces) -> FloatArray:
    """The papers' input: every pixel, 0 to 1."""
    count, height, width = faces.images.shape
    return faces.images.reshape(count, height * width) / np.float32(255)


def edges_and_shape(faces: Faces) -> FloatArray:
    """Edges and creases, which show teeth and wrinkles, beside the mesh, which ignores light."""
    edges = _folded(gradient_histograms(faces.images))
    creases = _folded(crease_strengths(faces.images))
    return np.hstack([edges, CREASE_WEIGHT * creases, SHAPE_WEIGHT * frontal_shape(faces.points)])


def _folded(cells: FloatArray) -> FloatArray:
    """Cells (n, rows, columns, ..., directions) as what both sides share, then how they differ."""
    _, rows, columns, *_, directions = cells.shape
    half = _inside_face(rows, columns) & (np.arange(columns) < columns / 2)
    left, right = cells[:, half], cells[:, :, ::-1][:, half][..., -np.arange(directions)]
    both = np.hstack([left + right, ASYMMETRY_WEIGHT * (left - right)]) * 0.5**0.5
    return both.reshape(len(both), math.prod(both.shape[1:]))


def _inside_face(rows: int, columns: int) -> BoolArray:
    """The cells that never show the room: nearly the whole width at the brows, half at the chin."""
    from_middle = np.abs((np.arange(columns) + 0.5) / columns - 0.5)
    down = (np.arange(rows)[:, None] + 0.5) / rows
    return from_middle < 0.46 - 0.25 * down


DESCRIPTORS: dict[str, Callable[[Faces], FloatArray]] = {
    "brightness": brightness,
    "guided": edges_and_shape,
}
