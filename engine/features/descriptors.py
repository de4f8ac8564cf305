"""Fixed descriptors of aligned faces, the same for every person."""

import math
from collections.abc import Callable

import cv2
import numpy as np

from engine.face.alignment import EXPRESSION_WINDOW
from engine.face.faces import Faces
from engine.features.geometry import frontal_shape
from engine.features.gradients import BINS, CELL, gradient_histograms
from engine.types import BoolArray, FloatArray, ImageArray

SHAPE_WEIGHT = 8.0
"""Scales the mesh's coordinates, which are in face widths, to match the histograms."""
CREASE_WEIGHT = 1.7
ASYMMETRY_WEIGHT = 0.5
"""Left-right differences count less, because most come from head turn or side light."""

DIRECTIONS = 4
_GRID = EXPRESSION_WINDOW.height // CELL, EXPRESSION_WINDOW.width // CELL
_BLUR = 1.0
_LOGARITHMS = np.log(np.arange(256, dtype=np.float32) + 8)
_NOISE_FLOOR = 0.005
"""The curvature of sensor noise. Added to the contrast, it keeps bare skin from being amplified."""


def brightness(faces: Faces) -> FloatArray:
    """The papers' input: every pixel, 0 to 1."""
    count, height, width = faces.images.shape
    return faces.images.reshape(count, height * width) / np.float32(255)


def edges_and_shape(faces: Faces) -> FloatArray:
    """Gradient histograms, crease strengths and frontal landmarks, concatenated: (n, length)."""
    edges = _folded(gradient_histograms(faces.images))
    creases = _folded(crease_strengths(faces.images))
    return np.hstack([edges, CREASE_WEIGHT * creases, SHAPE_WEIGHT * frontal_shape(faces.points)])


def asymmetric_part(descriptors: FloatArray) -> FloatArray:
    """The columns of `edges_and_shape` that hold differences between the picture's halves."""
    cells = _inside_face(*_GRID).sum() // 2
    edges, creases = cells * BINS, cells * 2 * DIRECTIONS
    return descriptors[
        :, np.repeat([False, True] * 2, [edges, edges, creases, creases]).nonzero()[0]
    ]


def _folded(cells: FloatArray) -> FloatArray:
    """Cells (n, rows, columns, ..., directions) as left-right sums, then differences."""
    _, rows, columns, *_, directions = cells.shape
    half = _inside_face(rows, columns) & (np.arange(columns) < columns / 2)
    left, right = cells[:, half], cells[:, :, ::-1][:, half][..., -np.arange(directions)]
    both = np.hstack([left + right, ASYMMETRY_WEIGHT * (left - right)]) * 0.5**0.5
    return both.reshape(len(both), math.prod(both.shape[1:]))


def _inside_face(rows: int, columns: int) -> BoolArray:
    """A mask of cells without background: nearly the whole width at the brows, half at the chin."""
    from_middle = np.abs((np.arange(columns) + 0.5) / columns - 0.5)
    down = (np.arange(rows)[:, None] + 0.5) / rows
    return from_middle < 0.46 - 0.25 * down


DESCRIPTORS: dict[str, Callable[[Faces], FloatArray]] = {
    "brightness": brightness,
    "guided": edges_and_shape,
}


def crease_strengths(images: ImageArray) -> FloatArray:
    """Describe grey images (n, height, width) by (n, rows, columns, 2, `DIRECTIONS`) float32.

    Each cell has its dark lines, then its light ones, by the direction in which one crosses them:
    0°, 45°, 90° and 135°. A gradient histogram cannot tell a furrow from a ridge or an edge.
    """
    count, height, width = images.shape
    down, across = _pooling(height // CELL, height), _pooling(width // CELL, width).T.copy()
    cells = np.empty((count, 2, DIRECTIONS, len(down), across.shape[1]), np.float32)
    curvatures = np.empty((2, DIRECTIONS, height, width), np.float32)
    for image, described in zip(images, cells, strict=True):
        # In logarithms, brighter light adds a constant, which has no curvature.
        smooth = cv2.GaussianBlur(cv2.LUT(image, _LOGARITHMS), (7, 7), _BLUR)
        xx, yy, xy = (cv2.Sobel(smooth, -1, *orders) for orders in ((2, 0), (0, 2), (1, 1)))
        mean = (xx + yy) / 2
        curvatures[0] = xx, mean + xy, yy, mean - xy
        np.abs(curvatures[0], out=curvatures[1])
        signed, size = down @ curvatures @ across
        described[:] = (size + signed) / 2, (size - signed) / 2
        contrast = cv2.GaussianBlur(size[0] + size[2], (5, 5), 0.9) + 2 * _NOISE_FLOOR
        described /= contrast
    return np.sqrt(np.maximum(cells, 0)).transpose(0, 3, 4, 1, 2)


def _pooling(cells: int, pixels: int) -> FloatArray:
    """(cells, pixels) triangular pooling weights, so that small shifts change little."""
    places = (np.arange(pixels) + 0.5) * cells / pixels - 0.5
    shares = np.maximum(1 - np.abs(places - np.arange(cells)[:, None]), 0)
    return (shares / shares.sum(axis=1, keepdims=True)).astype(np.float32)
