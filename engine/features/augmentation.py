"""Data augmentation: simulated changes of camera, light and head pose."""

from dataclasses import replace

import cv2
import numpy as np
from scipy.spatial.distance import cdist
from scipy.special import softmax

from engine.face.faces import Faces
from engine.types import FloatArray, ImageArray

# Standard deviations, in pixels of the aligned face unless they say otherwise.
SHIFT = 0.7
SHEAR = 0.015
TURN_RADIANS = 0.1
LOG_LIGHT = 0.25
POINT_JITTER = 0.25
MESH_TURN_ERROR = 0.3
"""The fraction of a turn left in the mesh's frontal shape, because its depth is inexact."""
MAX_BLUR = 1.0
MAX_GRAIN = 3.0


def augment(faces: Faces, rng: np.random.Generator) -> Faces:
    """Return a randomly shifted, turned, blurred and relit copy of each face."""
    _, height, width = faces.images.shape
    mesh = faces.points.mean(axis=0, dtype=np.float32)
    depth = depth_map(mesh, width, height)
    turns = rng.normal(0, TURN_RADIANS, (len(faces), 2)).astype(np.float32)
    images = [
        _relight(_move(image, depth, turn, rng), rng)
        for image, turn in zip(faces.images, turns, strict=True)
    ]
    points = faces.points + POINT_JITTER * rng.standard_normal(faces.points.shape, np.float32)
    points[..., :2] -= MESH_TURN_ERROR * mesh[:, 2:] * turns[:, None]
    return replace(faces, images=np.stack(images), points=points)


def depth_map(mesh: FloatArray, width: int, height: int) -> FloatArray:
    """Return each pixel's depth relative to the face's median, which alignment holds still."""
    grid = np.mgrid[2:width:4, 2:height:4].T
    nearness = softmax(cdist(grid.reshape(-1, 2), mesh[:, :2], "sqeuclidean") / -18, axis=1)
    coarse = (nearness @ mesh[:, 2]).reshape(grid.shape[:2]).astype(np.float32)
    return np.asarray(cv2.resize(coarse - np.median(coarse), (width, height)), np.float32)


def _move(
    image: ImageArray, depth: FloatArray, turn: FloatArray, rng: np.random.Generator
) -> FloatArray:
    height, width = image.shape
    x, y = np.arange(width, dtype=np.float32), np.arange(height, dtype=np.float32)[:, None]
    slips = rng.normal(0, (SHEAR, SHEAR, SHIFT), (2, 3)).astype(np.float32)
    dx, dy = (
        a * (x - width / 2) + b * (y - height / 2) + shift + angle * depth
        for (a, b, shift), angle in zip(slips, turn, strict=True)
    )
    moved = cv2.remap(
        image.astype(np.float32), x + dx, y + dy, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE
    )
    return np.asarray(moved, np.float32)


def _relight(image: FloatArray, rng: np.random.Generator) -> ImageArray:
    blurred = cv2.GaussianBlur(image, (5, 5), rng.uniform(0.1, MAX_BLUR))
    lamps = np.exp(rng.normal(0, LOG_LIGHT, (3, 3))).astype(np.float32)
    light = cv2.resize(lamps, image.shape[::-1], interpolation=cv2.INTER_CUBIC)
    grain = rng.standard_normal(image.shape, np.float32) * rng.uniform(0, MAX_GRAIN)
    return np.clip(blurred * light + grain, 0, 255).astype(np.uint8)
