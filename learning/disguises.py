"""Side light and glasses, drawn onto aligned faces, since few recordings here show them change."""

from dataclasses import replace

import cv2
import numpy as np

from engine.face.alignment import EXPRESSION_WINDOW
from engine.face.faces import Faces
from engine.features.augmentation import depth_map
from engine.types import FloatArray


def in_side_light(faces: Faces, rng: np.random.Generator) -> Faces:
    """Return each face in a random side light and exposure."""
    images = []
    for image, points in zip(faces.images, faces.points, strict=True):
        exposed = (image / 255 * side_light_shade(points, rng) * rng.uniform(0.6, 1.3)).clip(0, 1)
        images.append(255 * exposed ** rng.uniform(0.7, 1.4))
    return replace(faces, images=np.array(images, np.uint8))


def with_glasses(faces: Faces, rng: np.random.Generator) -> Faces:
    images = [image * glasses_shade(rng) for image in faces.images]
    return replace(faces, images=np.array(images, np.uint8))


def side_light_shade(points: FloatArray, rng: np.random.Generator) -> FloatArray:
    """Return the factor by which a lamp in a random place lights each pixel of an aligned mesh."""
    depth = cv2.GaussianBlur(depth_map(points, *EXPRESSION_WINDOW[:2]), (0, 0), 3)
    down, across = np.gradient(depth)
    normals = np.dstack([across, down, np.ones_like(down)])
    normals /= np.linalg.norm(normals, axis=2, keepdims=True)
    lamp, ambient = rng.normal((0, -0.2, 1), (1.2, 0.6, 0)), rng.uniform(0.1, 0.6)
    lit = ambient + np.maximum(normals @ lamp / np.linalg.norm(lamp), 0)
    return np.asarray(lit / (ambient + np.maximum(normals[..., 2], 0.3)))


def glasses_shade(rng: np.random.Generator) -> FloatArray:
    """Return the factor by which random dark glasses, round to nearly square, dim each pixel."""
    width, height, eye_distance, eye_row = EXPRESSION_WINDOW
    angles = np.linspace(0, 2 * np.pi, 40)
    circle = np.column_stack([np.cos(angles), np.sin(angles)])
    radii = rng.uniform((17, 10), (21, 17))
    middle = np.array([rng.normal(width / 2, 1.5), eye_row + rng.uniform(-1, 6)])
    lens = radii * np.sign(circle) * np.abs(circle) ** rng.uniform(0.4, 1)
    sides = np.array([[-1, 0], [1, 0]])
    bridge = middle + sides * (eye_distance / 2 + 1 - radii[0]) - (0, radii[1] / 3)
    lines = [bridge, *(middle + side * (eye_distance / 2 + 1) + lens for side in sides)]
    double = np.zeros((2 * height, 2 * width), np.float32)
    outlines = [(2 * line).astype(np.int32) for line in lines]
    cv2.polylines(double, outlines, True, 1, int(rng.integers(2, 9)))
    frames = cv2.resize(double, (width, height), interpolation=cv2.INTER_AREA)
    return np.asarray(1 - frames * rng.uniform(0.4, 0.9))
