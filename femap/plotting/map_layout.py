"""Laying a torus out flat: where to cut it open, and where to write each region's name."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from engine.types import BoolArray, FloatArray, IntArray

MIN_NAMED_CELLS = 14
"""Cells. A label's largest region is named whatever its size."""


@dataclass(frozen=True)
class NamePosition:
    """The centre of a label's name, in cells from the top left corner of the open map."""

    label: int
    y: float
    x: float


def best_origin(grid: IntArray) -> tuple[int, int]:
    """The top row and left column whose edges cut through the fewest regions."""
    top = (grid == np.roll(grid, 1, axis=0)).sum(axis=1).argmin()
    left = (grid == np.roll(grid, 1, axis=1)).sum(axis=0).argmin()
    return int(top), int(left)


def named_regions(
    grid: IntArray, origin: tuple[int, int], widths: Sequence[float], height: float
) -> list[NamePosition]:
    """Where to write names when the map is cut open at `origin`, so that none covers another.

    `widths`, by label, and `height` give the names' sizes in cells. Each piece of a label is named
    at its roomiest free cell, the smallest first since it has the least choice.
    """
    flat = np.roll(grid, (-origin[0], -origin[1]), axis=(0, 1))
    largest, others = [], []
    for label in np.unique(flat).tolist():
        numbered, count = ndimage.label(flat == label)
        first, *rest = sorted((numbered == n + 1 for n in range(count)), key=np.sum, reverse=True)
        largest.append((label, first))
        others += [(label, piece) for piece in rest if piece.sum() >= MIN_NAMED_CELLS]

    regions: list[NamePosition] = []
    rows, cols = np.indices(flat.shape) + 0.5
    for label, piece in sorted(largest, key=lambda each: each[1].sum()) + others:
        # A name near an edge is moved inside.
        half = min(widths[label], len(flat)) / 2
        y, x = rows.clip(height / 2, len(flat) - height / 2), cols.clip(half, len(flat) - half)
        free = piece.copy()
        for other in regions:
            apart = (widths[label] + widths[other.label]) / 2
            free &= (np.abs(y - other.y) >= height) | (np.abs(x - other.x) >= apart)
        if free.any():
            cell = np.unravel_index((_room(piece) * free).argmax(), piece.shape)
            regions.append(NamePosition(label, float(y[cell]), float(x[cell])))
    return regions


def _room(piece: BoolArray) -> FloatArray:
    # Rows count double because a name is wider than it is tall; blurring picks a plateau's middle.
    room = ndimage.distance_transform_edt(np.pad(piece, 1), sampling=(2, 1))
    return (room + ndimage.gaussian_filter(room, 2))[1:-1, 1:-1]
