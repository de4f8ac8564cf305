"""A frame that turned, scaled windows are cut from. Points count pixels from its corner."""

import math
from typing import NamedTuple

import cv2
import numpy as np

from engine.face.regions import Region
from engine.types import FloatArray, ImageArray

_MAX_STEP = 1.6
"""Bilinear sampling aliases when its samples lie further apart than this, in source pixels."""
_SPARE = 0.05
"""Of a window, halved along with it on each side, so that the face's other windows fit too."""


class _Part(NamedTuple):
    """Some pixels of the frame at one size, and the first one's place at that size."""

    pixels: np.ndarray
    left: int
    top: int

    def covers(self, columns: range, rows: range) -> bool:
        height, width = self.pixels.shape[:2]
        across = self.left <= columns.start and columns.stop <= self.left + width
        return across and self.top <= rows.start and rows.stop <= self.top + height


class Picture:
    """(height, width, 3) BGR `pixels`. What is shrunk for one window is kept for the next."""

    def __init__(self, pixels: ImageArray) -> None:
        self.pixels = pixels
        self.height, self.width = pixels.shape[:2]
        self._parts = {0: _Part(pixels, 0, 0)}  # by how often they were halved

    @property
    def whole(self) -> Region:
        return Region(self.width / 2, self.height / 2, max(self.width, self.height))

    def crop(self, matrix: FloatArray, width: int, height: int) -> ImageArray:
        """The window that `matrix` maps into the frame, without aliasing. Edges are repeated."""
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
        """The colours (..., 3) under points (..., 2). Edges are repeated."""
        places = np.minimum(np.maximum(points, 0), (self.width - 1, self.height - 1)).astype(int)
        return self.pixels[places[..., 1], places[..., 0]]

    def _halved(self, times: int, columns: range, rows: range) -> _Part:
        part = self._parts.get(times)
        if part is None or not part.covers(columns, rows):
            columns, rows = (
                _widened(columns, self.width >> times),
                _widened(rows, self.height >> times),
            )
            across, down = (range(2 * r.start, 2 * r.stop) for r in (columns, rows))
            larger, left, top = self._halved(times - 1, across, down)
            source = larger[
                down.start - top : down.stop - top, across.start - left : across.stop - left
            ]
            pixels = cv2.resize(source, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)
            part = self._parts[times] = _Part(pixels, columns.start, rows.start)
        return part


def _cover(origin: float, across: float, down: float, limit: int) -> range:
    """Along one axis, the pixels inside the frame that a window touches; at least one."""
    low = origin + min(0, across) + min(0, down)
    high = origin + max(0, across) + max(0, down)
    first = min(max(math.floor(low) - 1, 0), limit - 1)
    return range(first, min(max(math.ceil(high) + 1, first + 1), limit))


def _widened(span: range, limit: int) -> range:
    spare = round(_SPARE * len(span))
    return range(max(span.start - spare, 0), min(span.stop + spare, limit))
