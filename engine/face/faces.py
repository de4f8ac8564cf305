"""The aligned faces of one person in a recording: the input of all later steps."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from engine.records import ByTick
from engine.types import BoolArray, FloatArray, ImageArray

SWARM_POINTS = (105, 107, 336, 334, 159, 145, 386, 374, 61, 291, 0, 17, 13, 14)
"""The mesh points that stand in for the guided swarms' painted markers: brows, lids and lips."""


@dataclass(frozen=True)
class Faces(ByTick):
    """The ticks that have the followed face. All arrays share axis 0.

    Attributes:
        ticks: (n,) tenths of a second since the first frame.
        images: (n, height, width) grey aligned faces, from the brows to an open mouth.
        points: (n, 468, 3) the mesh in the pixels of `images`, with depth on the same scale.
        frame_points: (n, 14, 2) `SWARM_POINTS` as shares of the upright frame's width and height.
        portraits: (n,) colour JPEGs of the whole aligned face, for people to look at.
        pose: (n, 3) yaw, pitch and roll in degrees.
        widths: (n,) the face's width in the source's pixels.
        usable: (n,) False where the face is turned away or covered, and so unfit for training.
    """

    images: ImageArray
    points: FloatArray
    frame_points: FloatArray
    portraits: NDArray[np.bytes_]
    pose: FloatArray
    widths: FloatArray
    usable: BoolArray

    def portrait(self, i: int) -> bytes:
        # NumPy strips trailing zero bytes, which is safe because a JPEG ends in a marker.
        return bytes(self.portraits[i])
