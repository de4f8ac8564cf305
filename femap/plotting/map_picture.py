"""What a FEMap looks like, for the page and for figures alike."""

import io
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from PIL import Image, ImageOps
from scipy import ndimage

from engine.types import Arrays, BoolArray, FloatArray, ImageArray, IntArray

FADE = 0.9
"""How far toward white a cell goes as its label's share of the blend falls from 1 to 0."""
U_SHADES = np.array([[250, 247, 240], [158, 176, 200], [66, 82, 140], [22, 24, 54]]) / 255
INGREDIENTS = 6
"""A cell's face is blended from this many representatives; the rest would not show."""

MIN_NAMED_CELLS = 14
"""The fewest cells for a region to be named. Each label's largest region is exempt."""


class MapPicture:
    """A FEMap's colours and faces, ready to draw.

    It needs only stored arrays, so a map can still be drawn after the features have changed.

    Args:
        categories: the `name` and `label` of each.
        cells: each cell's index into them.
        arrays: as `Model.map_arrays`.
        colours: by label, in the legend's order.
    """

    def __init__(
        self,
        title: str,
        labels: list[str],
        categories: Sequence[Mapping[str, Any]],
        cells: ArrayLike,
        arrays: Arrays,
        colours: Mapping[str, str],
    ) -> None:
        self.title, self.labels, self._arrays = title, labels, arrays
        self._categories, self._cells = categories, np.asarray(cells)
        self.colours = [colours[label] for label in labels]
        self.grid = np.array([labels.index(c["label"]) for c in categories])[self._cells]
        self.origin = best_origin(self.grid)
        self.legend = [
            (label, colour, int((self.grid == labels.index(label)).sum()))
            for label, colour in colours.items()
            if label in labels
        ]

    @cached_property
    def label_shades(self) -> FloatArray:
        """Each cell's label colour, paler where it blends labels. (rows, cols, 3) from 0 to 1."""
        rgb = np.array([list(bytes.fromhex(colour[1:])) for colour in self.colours]) / 255
        share = np.take_along_axis(self._arrays["blend"], self.grid[..., None], axis=2)
        return rgb[self.grid] + (1 - rgb[self.grid]) * FADE * (1 - share)

    @cached_property
    def distance_shades(self) -> FloatArray:
        """Each cell's shade, darker where its neighbours differ. (rows, cols, 3) from 0 to 1."""
        distance = self._arrays["u_matrix"]
        level = np.sqrt(distance / (distance.max() or 1))
        stops = np.linspace(0, 1, len(U_SHADES))
        return np.stack([np.interp(level, stops, channel) for channel in U_SHADES.T], axis=-1)

    @cached_property
    def portraits(self) -> list[Image.Image]:
        return [Image.open(io.BytesIO(picture)) for picture in self._arrays["pictures"]]

    def mosaic(self, side: int, origin: tuple[int, int]) -> ImageArray:
        """Return one picture of all cells' faces, each cropped to a square of `side` pixels."""
        small = np.array([ImageOps.fit(p, (side, side), bleed=0.12) for p in self.portraits])
        mixture = np.roll(self._arrays["mixture"], (-origin[0], -origin[1]), axis=(0, 1))
        faces = np.tensordot(mixture.astype(np.float32), small, axes=1)
        return _tiled(faces.clip(0, 255).astype(np.uint8))

    def sprite(self) -> bytes:
        """Return the representatives as one JPEG, with a row for each category."""
        faces = np.array(self.portraits)
        rows = faces.reshape(len(self._categories), -1, *faces.shape[1:])
        buffer = io.BytesIO()
        Image.fromarray(_tiled(rows)).save(buffer, "JPEG", quality=90)
        return buffer.getvalue()

    def thumbnail(self) -> bytes:
        """Return a PNG with one pixel for each cell."""
        shades = np.roll(self.label_shades, (-self.origin[0], -self.origin[1]), axis=(0, 1))
        buffer = io.BytesIO()
        Image.fromarray((255 * shades).round().astype(np.uint8)).save(buffer, "PNG")
        return buffer.getvalue()

    def to_json(self) -> dict[str, Any]:
        """Return all that the browser draws from. Cells are listed row by row."""
        mixture = self._arrays["mixture"].reshape(self.grid.size, -1)
        main = np.argsort(-mixture, axis=1)[:, :INGREDIENTS]
        return {
            "size": len(self.grid),
            "origin": self.origin,
            "labels": [
                {"name": name, "colour": colour}
                for name, colour in zip(self.labels, self.colours, strict=True)
            ],
            "categoryNames": [category["name"] for category in self._categories],
            "label": self.grid.ravel().tolist(),
            "category": self._cells.ravel().tolist(),
            "labelShade": _hex(self.label_shades),
            "distanceShade": _hex(self.distance_shades),
            "blend": _rounded(self._arrays["blend"].reshape(self.grid.size, -1)),
            "ingredients": main.tolist(),
            "shares": _rounded(np.take_along_axis(mixture, main, axis=1)),
        }


def _tiled(pictures: ImageArray) -> ImageArray:
    rows, cols, height, width, _ = pictures.shape
    return pictures.swapaxes(1, 2).reshape(rows * height, cols * width, 3)


def _rounded(values: FloatArray) -> list[Any]:
    return values.astype(float).round(3).tolist()


def _hex(shades: FloatArray) -> list[str]:
    pixels = (shades.reshape(-1, 3) * 255).round().astype(np.uint8)
    return [f"#{pixel.tobytes().hex()}" for pixel in pixels]


@dataclass(frozen=True)
class NamePosition:
    """The centre of a label's name, in cells from the top left corner of the open map."""

    label: int
    y: float
    x: float


def best_origin(grid: IntArray) -> tuple[int, int]:
    """Return the top row and left column whose edges cut through the fewest regions."""
    top = (grid == np.roll(grid, 1, axis=0)).sum(axis=1).argmin()
    left = (grid == np.roll(grid, 1, axis=1)).sum(axis=0).argmin()
    return int(top), int(left)


def named_regions(
    grid: IntArray, origin: tuple[int, int], widths: Sequence[float], height: float
) -> list[NamePosition]:
    """Return where to write names on a map cut open at `origin`, so that none covers another.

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
