"""Places in a frame.

Points count pixels from the frame's corner, so the first pixel's centre is (0.5, 0.5).
"""

import math
from typing import NamedTuple

import numpy as np

from engine.types import FloatArray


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
