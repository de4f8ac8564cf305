"""The followed face, tick by tick: all that later steps know of a recording."""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from typing import Self

import numpy as np
from numpy.typing import NDArray

from engine.types import Arrays, BoolArray, FloatArray, ImageArray, IntArray

SWARM_POINTS = (105, 107, 336, 334, 159, 145, 386, 374, 61, 291, 0, 17, 13, 14)
"""The mesh points that stand in for the guided swarms' painted markers: brows, lids and lips."""


@dataclass(frozen=True)
class Faces:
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

    ticks: IntArray
    images: ImageArray
    points: FloatArray
    frame_points: FloatArray
    portraits: NDArray[np.bytes_]
    pose: FloatArray
    widths: FloatArray
    usable: BoolArray

    def __len__(self) -> int:
        return len(self.ticks)

    def take(self, index: IntArray | BoolArray | slice | list[int]) -> Self:
        return self.from_arrays({name: array[index] for name, array in self.to_arrays().items()})

    def portrait(self, i: int) -> bytes:
        # NumPy strips trailing zero bytes, which is safe because a JPEG ends in a marker.
        return bytes(self.portraits[i])

    @classmethod
    def concatenate(cls, parts: Sequence["Faces"]) -> Self:
        """Join one or more parts in order."""
        names = [field.name for field in fields(cls)]
        return cls(**{name: np.concatenate([getattr(p, name) for p in parts]) for name in names})

    def to_arrays(self) -> Arrays:
        return {field.name: getattr(self, field.name) for field in fields(self)}

    @classmethod
    def from_arrays(cls, arrays: Arrays) -> Self:
        return cls(**{field.name: arrays[field.name] for field in fields(cls)})
