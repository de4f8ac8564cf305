"""A frame, and the rotated and scaled regions that are cropped from it.

Points count pixels from the frame's corner, so the first pixel's centre is (0.5, 0.5).
"""

import math
from typing import NamedTuple

import cv2
import numpy as np

from engine.types import FloatArray, ImageArray

_MAX_STEP = 1.6
"""The widest spacing of bilinear samples, in source pixels, that does not alias."""
_SPARE = 0.05
"""The margin downscaled along with a crop, so that the face's other crops can reuse it."""


class Region(NamedTuple):
    """A square in the frame: its centre, its side, and its clockwise turn in radians."""

    x: float
    y: float
    side: float
    angle: float = 0.0

    def matrix(self, size: int, *, mirrored: bool = False) -> FloatArray:
        """Return the (2, 3) affine map from the points of a `size`-pixel crop to the frame's."""
        cos, sin = (turn(self.angle) * self.side / size for turn in (math.cos, math.sin))
        flip = -1 if mirrored else 1
        rows = ((flip * cos, -sin, self.x), (flip * sin, cos, self.y))
        return np.array([(a, b, centre - (a + b) * size / 2) for a, b, centre in rows])

    def surroundings(self) -> "Region":
        """Return a larger window, in which a nearby face is still large enough to detect."""
        return self._replace(side=2.5 * self.side)

    def shift_to(self, other: "Region") -> float:
        """Return how far `other` has moved or grown from here, as a share of the smaller side."""
        return math.dist(self[:3], other[:3]) / min(self.side, other.side)

    def is_near(self, other: "Region") -> bool:
        """Return whether both could frame the same face, which fills about two thirds of a side."""
        return math.hypot(self.x - other.x, self.y - other.y) < 0.3 * max(self.side, other.side)


def transform(matrix: FloatArray, points: FloatArray) -> FloatArray:
    """Apply a (2, 3) affine matrix to (n, 2) points."""
    return points @ matrix[:, :2].T + matrix[:, 2]


class _Part(NamedTuple):
    """A part of one level of the image pyramid, and its offset in that level."""

    pixels: np.ndarray
    left: int
    top: int

    def covers(self, columns: range, rows: range) -> bool:
        height, width = self.pixels.shape[:2]
        across = self.left <= columns.start and columns.stop <= self.left + width
        return across and self.top <= rows.start and rows.stop <= self.top + height


class Picture:
    """A frame's (height, width, 3) BGR `pixels`, with a cache of parts downscaled for crops."""

    def __init__(self, pixels: ImageArray) -> None:
        self.pixels = pixels
        self.height, self.width = pixels.shape[:2]
        self._parts = {0: _Part(pixels, 0, 0)}  # by how often they were halved

    @property
    def whole(self) -> Region:
        return Region(self.width / 2, self.height / 2, max(self.width, self.height))

    def crop(self, matrix: FloatArray, width: int, height: int) -> ImageArray:
        """Return the window that `matrix` maps into the frame, without aliasing. Edges repeat."""
        (a, b, x), (c, d, y) = matrix.tolist()
        halvings = math.ceil(math.log2(math.sqrt(abs(a * d - b * c)) / _MAX_STEP))
        halvings = max(0, min(halvings, min(self.width, self.height).bit_length() - 1))
        a, b, x, c, d, y = (value / 2**halvings for value in (a, b, x, c, d, y))
        columns = _cover(x, a * width, b * height, self.width >> halvings)
        rows = _cover(y, c * width, d * height, self.height >> halvings)
        source, left, top = self._halved(halvings, columns, rows)
        # OpenCV counts from the first pixel's centre.
        centred = np.array([[a, b, x - left + (a + b - 1) / 2], [c, d, y - top + (c + d - 1) / 2]])
        flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
        window = cv2.warpAffine(source, centred, (width, height), None, flags, cv2.BORDER_REPLICATE)
        return np.asarray(window, np.uint8)

    def colours_at(self, points: FloatArray) -> ImageArray:
        """Return the colours (..., 3) under points (..., 2). Edges are repeated."""
        places = np.minimum(np.maximum(points, 0), (self.width - 1, self.height - 1)).astype(int)
        return self.pixels[places[..., 1], places[..., 0]]

    def _halved(self, times: int, columns: range, rows: range) -> _Part:
        part = self._parts.get(times)
        if part is None or not part.covers(columns, rows):
            columns = _widened(columns, self.width >> times)
            rows = _widened(rows, self.height >> times)
            across, down = (range(2 * r.start, 2 * r.stop) for r in (columns, rows))
            larger, left, top = self._halved(times - 1, across, down)
            source = larger[
                down.start - top : down.stop - top, across.start - left : across.stop - left
            ]
            pixels = cv2.resize(source, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)
            part = self._parts[times] = _Part(pixels, columns.start, rows.start)
        return part


def _cover(origin: float, across: float, down: float, limit: int) -> range:
    """Return the frame's pixels that a window touches along one axis; always at least one."""
    low = origin + min(0, across) + min(0, down)
    high = origin + max(0, across) + max(0, down)
    first = min(max(math.floor(low) - 1, 0), limit - 1)
    return range(first, min(max(math.ceil(high) + 1, first + 1), limit))


def _widened(span: range, limit: int) -> range:
    spare = round(_SPARE * len(span))
    return range(max(span.start - spare, 0), min(span.stop + spare, limit))
