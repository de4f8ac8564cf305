"""A face's 68 usual points, and where head and gaze lie in front of a pinhole camera.

The camera's axes are x to the picture's right, y down and z away from it.
"""

from typing import NamedTuple

import numpy as np
import scipy

from engine.face.alignment import HEAD_WIDTH
from engine.types import FloatArray, IntArray

_OUTLINES = (
    "162+127 127+234 93 132 58 136 150+149 176+148 152",  # the jaw, from the picture's left
    "400+377 379+378 365 288 361 323 356+454 389+356",
    "70+46 63+53 105+52 66+65 107+55 336+285 296+295 334+282 293+283 300+276",  # the brows
    "168+6 197+195 5 4+1 240 97 2 326 460",  # down the nose, and under it
    "33 160 158 133 153 144 362 385 387 263 373 380",  # each eye, clockwise
    "61 39 37 0 267 269 291 321+405 314 17 84 91+181",  # around the lips
    "78 82 13 312 308 317 14 87",  # between them
)
_PLACES = np.array([(p.split("+") * 2)[:2] for p in " ".join(_OUTLINES).split()], int)
"""For each of the 68 Multi-PIE points, the two mesh points that it lies midway between."""
POINTS = len(_PLACES)
MIRRORED_ORDER = np.r_[
    16:-1:-1, 26:16:-1, 27:31, 35:30:-1, 45:41:-1, 47, 46, 39:35:-1, 41, 40,
    54:47:-1, 59:54:-1, 64:59:-1, 67:64:-1,
]  # fmt: skip
"""Each point's twin on the other side of the face."""

_EARS = [2, 14]
_FACE_MM = HEAD_WIDTH * 63  # an average adult's eyes are 63 mm apart


class Placed(NamedTuple):
    """Faces in the camera's axes.

    Attributes:
        points: (n, 68, 3) in millimetres.
        angles: (n, 3) in radians, so that the head's rotation is Rx @ Ry @ Rz.
        gaze: (n, 3) unit vectors along the line of sight.
    """

    points: FloatArray
    angles: FloatArray
    gaze: FloatArray


def usual_points(meshes: FloatArray) -> FloatArray:
    """Return the (n, 68, 3) points of (n, 468, 3) meshes."""
    return meshes[:, _PLACES].mean(axis=2)


def focal_lengths(sizes: IntArray) -> FloatArray:
    """Guess focal lengths in pixels from (n, 2) frame sizes. As in OpenFace, 640×480 gives 500."""
    return 500 * (sizes / (640, 480)).mean(axis=1)


def place(
    points: FloatArray, widths: FloatArray, pose: FloatArray, gaze: FloatArray, sizes: IntArray
) -> Placed:
    """Place one or more faces in the camera's axes, taking each to be of average size.

    Args:
        points, widths: (n, 68, 3) and (n,) in the frame's pixels.
        pose, gaze: (n, 3) and (n, 2) in degrees, as in `Measurements`.
        sizes: (n, 2) the frame's width and height.
    """
    focal, mm_per_pixel = focal_lengths(sizes)[:, None], (_FACE_MM / widths)[:, None]
    depths = (focal + points[..., 2] - points[..., 2].mean(axis=1, keepdims=True)) * mm_per_pixel
    flat = (points[..., :2] - sizes[:, None] / 2) * (depths / focal)[..., None]
    solid = np.dstack([flat, depths])

    # The mesh sees only a crop, so its angles are from the ray to the face, not from the z axis.
    # A turn hardly moves the place between the ears, so a wrong focal length hardly scales it.
    x, y, z = solid[:, _EARS].mean(axis=1).T
    ray = np.column_stack([-np.arctan2(y, z), np.arctan2(x, np.hypot(y, z))])
    rotation = scipy.spatial.transform.Rotation.from_euler
    seen = rotation("ZYX", pose[:, [2, 0, 1]] * (1, -1, -1), degrees=True)
    head = rotation("XY", ray) * seen
    eyes = rotation("YX", -gaze, degrees=True)
    return Placed(solid, head.as_euler("XYZ"), (head * eyes).apply([0, 0, -1]))
