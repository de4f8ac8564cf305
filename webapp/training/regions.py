"""Laying a torus out flat: where to cut it open, and where to write each region's name."""

from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from engine.types import BoolArray, IntArray

SMALLEST_NAMED = 14
"""Cells. A label's largest region is named whatever its size."""


@dataclass(frozen=True)
class Region:
    label: int
    row: int
    col: int


def best_origin(grid: IntArray) -> tuple[int, int]:
    """The top row and left column whose edges cut through the fewest regions."""
    top = (grid == np.roll(grid, 1, axis=0)).sum(axis=1).argmin()
    left = (grid == np.roll(grid, 1, axis=1)).sum(axis=0).argmin()
    return int(top), int(left)


def named_regions(grid: IntArray, origin: tuple[int, int]) -> list[Region]:
    """The roomiest cell of each piece that a label has when the map is cut open at `origin`."""
    flat = np.roll(grid, (-origin[0], -origin[1]), axis=(0, 1))
    regions = []
    for label in np.unique(flat):
        numbered, count = ndimage.label(flat == label)
        pieces = sorted((numbered == n + 1 for n in range(count)), key=np.sum, reverse=True)
        for piece in [pieces[0], *(p for p in pieces[1:] if p.sum() >= SMALLEST_NAMED)]:
            row, col = (np.array(_roomiest(piece)) + origin) % grid.shape
            regions.append(Region(int(label), int(row), int(col)))
    return regions


def _roomiest(piece: BoolArray) -> tuple[int, int]:
    # Rows count double because a name is wider than it is tall; blurring picks a plateau's middle.
    room = ndimage.distance_transform_edt(np.pad(piece, 1), sampling=(2, 1))
    centred = (room + ndimage.gaussian_filter(room, 2))[1:-1, 1:-1] * piece
    row, col = np.unravel_index(centred.argmax(), piece.shape)
    return int(row), int(col)
