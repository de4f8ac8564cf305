"""Cutting a turned, scaled window out of a frame.

Points count pixels from the frame's corner, so the first pixel's centre is (0.5, 0.5).
"""

import math
from typing import NamedTuple

import cv2
import numpy as np

from engine.types import FloatArray, ImageArray

_MAX_STEP = 1.6
"""Bilinear sampling aliases when its samples lie further apart than this, in source pixels."""


class Region(NamedTuple):
    """A square in the frame: its centre, its side, and its clockwise turn in radians."""

    x: float
    y: float
    side: float
    angle: float = 0.0

    def matrix(self, size: int, *, mirrored: bool = False) -> FloatArray:
        """(2, 3) from the points of a `size`-pixel crop to those of the frame."""
        cos, sin = (turn(self.angle) * self.side / size for turn in (math.cos, math.sin))
        flip = -1 if mirrored else 1
        rows = ((flip * cos, -sin, self.x), (flip * sin, cos, self.y))
        return np.array([(a, b, centre - (a + b) * size / 2) for a, b, centre in rows])

    def surroundings(self) -> "Region":
        """A window in which a face near this one is large enough to be detected."""
        return self._replace(side=2.5 * self.side)

    def is_near(self, other: "Region") -> bool:
        """Whether both could frame the same face, which fills about two thirds of a side."""
        return math.hypot(self.x - other.x, self.y - other.y) < 0.3 * max(self.side, other.side)


def transform(matrix: FloatArray, points: FloatArray) -> FloatArray:
    """Apply a (2, 3) affine matrix to (n, 2) points."""
    return points @ matrix[:, :2].T + matrix[:, 2]


def crop(image: ImageArray, matrix: FloatArray, width: int, height: int) -> ImageArray:
    """The window that `matrix` maps into `image`, without aliasing. Edges are repeated."""
    (a, b, x), (c, d, y) = matrix.tolist()
    halvings = max(0, math.ceil(math.log2(math.sqrt(abs(a * d - b * c)) / _MAX_STEP)))
    step = 2**halvings
    source: np.ndarray = image
    if halvings and min(image.shape[:2]) >= step:
        # Shrink only the part that the window covers.
        left, right = _cover(x, a * width, b * height, step, image.shape[1])
        top, bottom = _cover(y, c * width, d * height, step, image.shape[0])
        source = image[top:bottom, left:right]
        for _ in range(halvings):
            source = cv2.resize(source, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)
        a, b, c, d, x, y = (value / step for value in (a, b, c, d, x - left, y - top))
    # OpenCV counts from the first pixel's centre.
    centred = np.array([[a, b, x + (a + b - 1) / 2], [c, d, y + (c + d - 1) / 2]])
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    window = cv2.warpAffine(source, centred, (width, height), None, flags, cv2.BORDER_REPLICATE)
    return np.asarray(window, np.uint8)


def pixels_at(image: ImageArray, points: FloatArray) -> ImageArray:
    """The colours (..., 3) under points (..., 2). Edges are repeated."""
    height, width = image.shape[:2]
    places = np.minimum(np.maximum(points, 0), (width - 1, height - 1)).astype(int)
    return image[places[..., 1], places[..., 0]]


def network_input(window: ImageArray) -> FloatArray:
    """A BGR window as RGB in 0 to 1."""
    return np.multiply(cv2.cvtColor(window, cv2.COLOR_BGR2RGB), 1 / 255, dtype=np.float32)


def _cover(origin: float, across: float, down: float, step: int, limit: int) -> tuple[int, int]:
    """Along one axis, a run of whole steps inside the image that covers the window."""
    low = origin + min(0, across) + min(0, down)
    high = origin + max(0, across) + max(0, down)
    steps = limit // step
    first = min(max(math.floor(low / step) - 1, 0), steps - 1)
    last = min(max(math.ceil(high / step) + 1, first + 1), steps)
    return first * step, last * step
