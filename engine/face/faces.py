"""The aligned faces of one person in a recording: the input of all later steps."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from engine.face.alignment import EXPRESSION_WINDOW, HEAD_WIDTH
from engine.face.compression import pack_images, rounded, unpack_images
from engine.records import ByTick
from engine.types import BoolArray, FloatArray, ImageArray, IntArray

MESH_POINTS = 468
SWARM_POINTS = (105, 107, 336, 334, 159, 145, 386, 374, 61, 291, 0, 17, 13, 14)
"""The mesh points that stand in for the guided swarms' painted markers: brows, lids and lips."""
USABLE, READABLE = (35, 30), (55, 40)
"""The largest yaw and pitch, in degrees, at which a face is trained on, and at which it is read."""


@dataclass(frozen=True)
class Faces(ByTick):
    """One person's aligned faces, at the ticks where they were found. All arrays share axis 0.

    Attributes:
        ticks: (n,) tenths of a second since the first frame.
        images: (n, height, width) grey aligned faces, from the brows to an open mouth.
        points: (n, 468, 3) the mesh in the pixels of `images`, with depth on the same scale.
        frame_points: (n, 14, 2) `SWARM_POINTS` as shares of the upright frame's width and height.
        portraits: (n,) colour JPEGs of the whole aligned face, for people to look at.
        pose: (n, 3) yaw, pitch and roll in degrees.
        widths: (n,) the face's width in the source's pixels.
        usable: (n,) False where the face is turned away or covered, and so unfit for training.
        readable: (n,) False where it is covered or turned beyond `READABLE`: an `obscured` row.
    """

    images: ImageArray
    points: FloatArray
    frame_points: FloatArray
    portraits: NDArray[np.bytes_]
    pose: FloatArray
    widths: FloatArray
    usable: BoolArray
    readable: BoolArray

    def portrait(self, i: int) -> bytes:
        # NumPy strips trailing zero bytes, which is safe because a JPEG ends in a marker.
        return bytes(self.portraits[i])


@dataclass(frozen=True)
class FacesInFrame(Faces):
    """Freshly read faces, with the extra arrays that the measures need and that are not stored.

    Attributes:
        irises: (n, 2, 2) their centres in the pixels of `images`, from left to right.
        to_frame: (n, 2, 3) affine maps from those pixels to shares of the upright frame.
        centres: (n, 2) the middle of the mesh, in the upright frame's pixels.
        frame_sizes: (n, 2) that frame's width and height.
        mouth_seen: (n,) False where the mouth is covered or outside the frame.
        eyes_seen: (n,) False where both eyes are covered, as by sunglasses or a hand.
        confidence: (n,) 0 to 1: how far the face can be trusted, by size, angle, sharpness and fit.
    """

    irises: FloatArray
    to_frame: FloatArray
    centres: FloatArray
    frame_sizes: IntArray
    mouth_seen: BoolArray
    eyes_seen: BoolArray
    confidence: FloatArray

    @classmethod
    def none(cls) -> "FacesInFrame":
        def empty(*shape: int, dtype: type = np.float32) -> NDArray[Any]:
            return np.empty((0, *shape), dtype)

        return cls(
            ticks=empty(dtype=np.int32),
            images=empty(EXPRESSION_WINDOW.height, EXPRESSION_WINDOW.width, dtype=np.uint8),
            points=empty(MESH_POINTS, 3),
            frame_points=empty(len(SWARM_POINTS), 2),
            portraits=empty(dtype=np.bytes_),
            pose=empty(3),
            widths=empty(),
            usable=empty(dtype=bool),
            readable=empty(dtype=bool),
            irises=empty(2, 2),
            to_frame=empty(2, 3),
            centres=empty(2),
            frame_sizes=empty(2, dtype=np.int32),
            mouth_seen=empty(dtype=bool),
            eyes_seen=empty(dtype=bool),
            confidence=empty(),
        )

    @property
    def landmarks(self) -> FloatArray:
        """The (n, 468, 3) mesh in the upright frame's pixels, with depth on the same scale."""
        maps = self.to_frame * self.frame_sizes[:, :, None]
        flat = self.points[..., :2] @ maps[:, :, :2].transpose(0, 2, 1) + maps[:, None, :, 2]
        scale = self.widths / (HEAD_WIDTH * EXPRESSION_WINDOW.eye_distance)
        return np.dstack([flat, self.points[..., 2] * scale[:, None]]).astype(np.float32)

    @property
    def aligned(self) -> Faces:
        """The faces as a model reads them: exactly as they would be after being stored."""
        images, points = unpack_images(pack_images(self.images)), rounded(self.points)
        return replace(Faces.from_arrays(self.to_arrays()), images=images, points=points)
