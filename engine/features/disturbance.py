"""The same faces as another day's camera, light and tracking might have given them."""

from dataclasses import replace

import cv2
import numpy as np
from scipy.spatial.transform import Rotation

from engine.face.faces import Faces
from engine.types import FloatArray, ImageArray

SHIFT = 0.7
SHEAR = 0.015
BLUR = 1.0
LIGHT = 0.25
GRAIN = 3.0
POINT_JITTER = 0.25
TURN_DEGREES = 2.0


def disturb(faces: Faces, rng: np.random.Generator) -> Faces:
    """A copy of each face that differs in everything but its expression."""
    images = np.stack([_disturb_image(image, rng) for image in faces.images])
    return replace(faces, images=images, points=_disturb_points(faces.points, rng))


def _disturb_image(image: ImageArray, rng: np.random.Generator) -> ImageArray:
    height, width = image.shape
    shear = rng.normal(0, SHEAR, (2, 2))
    shift = rng.normal(0, SHIFT, 2) - shear @ (width / 2, height / 2)
    warp = np.column_stack([np.eye(2) + shear, shift])
    moved = cv2.warpAffine(
        image.astype(np.float32), warp, (width, height), borderMode=cv2.BORDER_REPLICATE
    )
    blurred = cv2.GaussianBlur(moved, (5, 5), rng.uniform(0.1, BLUR))
    lamps = np.exp(rng.normal(0, LIGHT, (3, 3))).astype(np.float32)
    lit = blurred * cv2.resize(lamps, (width, height), interpolation=cv2.INTER_CUBIC)
    grain = rng.standard_normal(image.shape, np.float32) * rng.uniform(0, GRAIN)
    return np.clip(lit + grain, 0, 255).astype(np.uint8)


def _disturb_points(points: FloatArray, rng: np.random.Generator) -> FloatArray:
    # The mesh's depth is only a guess, so some of a turn survives `frontal_shape`. Turning the
    # picture of the points while their depth stays put imitates that.
    turns = Rotation.from_rotvec(rng.normal(0, TURN_DEGREES, (len(points), 3)), degrees=True)
    moved = points.astype(np.float32) @ turns.as_matrix().astype(np.float32)
    moved[..., 2] = points[..., 2]
    return moved + POINT_JITTER * rng.standard_normal(points.shape, np.float32)
