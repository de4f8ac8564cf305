"""Face alignment: a similarity fit to the landmarks that expressions do not move."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import cv2
import numpy as np

from engine.face.picture import Picture
from engine.types import FloatArray, ImageArray

# An average head, in units of the distance between the eyes' centres and measured from midway
# between them: x to the picture's right, y down, z away from the camera.
_MIDLINE = {  # down the nose
    168: (0.0, -0.110, -0.282),
    6: (0.0, 0.053, -0.346),
    197: (0.0, 0.186, -0.424),
    195: (0.0, 0.307, -0.507),
    5: (0.0, 0.436, -0.591),
    4: (0.0, 0.594, -0.626),
}
_PAIRS = {  # (the picture's left, its right): where the right one lies
    (33, 263): (0.720, -0.016, 0.041),  # eye corners
    (133, 362): (0.278, 0.016, -0.041),
    (122, 351): (0.091, 0.084, -0.311),  # sides of the nose
    (196, 419): (0.088, 0.212, -0.402),
    (45, 275): (0.090, 0.597, -0.615),
    (143, 372): (0.986, 0.070, 0.258),  # temples
    (162, 389): (1.094, -0.224, 0.636),
    (127, 356): (1.104, 0.053, 0.792),
    (234, 454): (1.085, 0.314, 0.865),
}
HEAD = (
    _MIDLINE
    | {left: (-x, y, z) for (left, _), (x, y, z) in _PAIRS.items()}
    | {right: place for (_, right), place in _PAIRS.items()}
)
_RIGID = np.array(list(HEAD))
_HEAD_CENTRE = np.mean(list(HEAD.values()), axis=0)
_CENTRED_HEAD = np.array(list(HEAD.values())) - _HEAD_CENTRE
_HEAD_SPREAD = np.square(_CENTRED_HEAD).sum()
HEAD_WIDTH = 2.2
_FACE_PLANE = np.array([[1, 0], [0, 1], [0, -0.2]])
"""The plane through eyes and lips. Aligning it keeps both in place while the head turns."""


class Window(NamedTuple):
    """A view of the aligned face: its size, the pixels between the eyes, and the eyes' row."""

    width: int
    height: int
    eye_distance: float
    eye_row: float


EXPRESSION_WINDOW = Window(96, 104, 46, 29)
"""The view that models read: from raised brows to an open mouth, with almost no background."""


@dataclass(frozen=True)
class Alignment:
    """Where the average head lies in a frame: `scale * rotation @ point + origin`."""

    rotation: FloatArray
    scale: float
    origin: FloatArray

    @classmethod
    def fit(cls, points: FloatArray) -> "Alignment":
        """Fit the average head by least squares to a (468, 3) mesh in the frame's pixels."""
        rigid = points[_RIGID]
        centre = rigid.sum(axis=0) / len(rigid)
        left, spread, right = np.linalg.svd((rigid - centre).T @ _CENTRED_HEAD)
        rotation = left @ right
        scale = float(spread.sum() / _HEAD_SPREAD)
        return cls(rotation, scale, centre - scale * rotation @ _HEAD_CENTRE)

    @property
    def width(self) -> float:
        """The distance between the temples in the frame's pixels, however the head is turned."""
        return HEAD_WIDTH * self.scale

    @cached_property
    def pose(self) -> tuple[float, float, float]:
        """Yaw (to the picture's right), pitch (up) and roll (clockwise), in degrees."""
        across, down, back = self.rotation.T.tolist()
        yaw = math.atan2(across[2], math.hypot(across[0], across[1]))
        pitch = math.atan2(-down[2], back[2])
        roll = math.atan2(across[1], across[0])
        return math.degrees(yaw), math.degrees(pitch), math.degrees(roll)

    def matrix(self, window: Window) -> FloatArray:
        """Return the (2, 3) affine map from the window's points to the frame's."""
        step, x, y = 1 / window.eye_distance, window.width / 2, window.eye_row
        return self._plane @ ((step, 0, -x * step), (0, step, -y * step), (0, 0, 1))

    @cached_property
    def _plane(self) -> FloatArray:
        """The (2, 3) affine map from the face's plane, in eye distances, to the frame."""
        return np.column_stack([self.rotation[:2] @ _FACE_PLANE * self.scale, self.origin[:2]])

    def view(self, picture: Picture, window: Window) -> ImageArray:
        """Return the aligned face, sampled at double size and halved for consistent sharpness."""
        matrix = self.matrix(window) * (0.5, 0.5, 1)
        double = picture.crop(matrix, 2 * window.width, 2 * window.height)
        size = (window.width, window.height)
        return np.asarray(cv2.resize(double, size, interpolation=cv2.INTER_AREA), np.uint8)

    def place(self, points: FloatArray, window: Window) -> FloatArray:
        """Map (n, 3) points from the frame to the window's pixels, with depth on the same scale."""
        (a, b, x), (c, d, y) = cv2.invertAffineTransform(self.matrix(window)).tolist()
        zoom = window.eye_distance / self.scale
        placed: FloatArray = points @ ((a, c, 0), (b, d, 0), (0, 0, zoom))
        return placed + np.array([x, y, -zoom * self.origin[2]])
