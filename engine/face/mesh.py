"""The 468 points of a face, from Face Mesh, with eyelids from the Iris model."""

import math
from dataclasses import dataclass

import numpy as np

from engine.face.crops import Region, crop, network_input, transform
from engine.face.network import load_network
from engine.face.weights import FaceWeights
from engine.types import FloatArray, ImageArray

_MESH_SIZE = 192
_MESH_MARGIN = 1.5
_MIN_LOGIT = 0.0
_MAX_PASSES = 5
_PASSES_AFTER_DETECTION = 4
_SETTLED = 0.03
"""A crop is good once the points found in it would move or resize it by less than this share."""

_EYE_SIZE = 64
_EYE_MARGIN = 2.3
# In the Iris model's order: the lower lid from the outer corner to the inner, then the upper lid.
RIGHT_EYE = [33, 7, 163, 144, 145, 153, 154, 155, 133, 246, 161, 160, 159, 158, 157, 173]
LEFT_EYE = [263, 249, 390, 373, 374, 380, 381, 382, 362, 466, 388, 387, 386, 385, 384, 398]


@dataclass(frozen=True)
class Mesh:
    """(468, 3) points in the frame's pixels, the square around them, and the odds of a face."""

    points: FloatArray
    region: Region
    logit: float


class Mesher:
    def __init__(self, weights: FaceWeights) -> None:
        self._mesh = load_network(weights.mesh, ("conv2d_21", "conv2d_31"))
        self._iris = load_network(weights.iris, ("output_eyes_contours_and_brows",))

    def fit(self, image: ImageArray, region: Region, *, detected: bool) -> Mesh | None:
        """The face in or near `region`, if there is one.

        The points depend a little on the crop, so it is taken again until it settles. A
        `detected` region starts furthest off, yet a still must get the mesh of a tracked frame.
        """
        least = _PASSES_AFTER_DETECTION if detected else 1
        for done in range(1, _MAX_PASSES + 1):
            mesh = self._fit_once(image, region)
            if mesh.logit < _MIN_LOGIT:
                return None
            if done >= least and math.dist(mesh.region[:3], region[:3]) < _SETTLED * region.side:
                break
            region = mesh.region
        return mesh

    def with_eyelids(self, image: ImageArray, mesh: Mesh) -> FloatArray:
        """The points with both eyes' outlines redone, since the mesh alone never closes them."""
        points = mesh.points.copy()
        for eye, corners, mirrored in ((RIGHT_EYE, [33, 133], False), (LEFT_EYE, [362, 263], True)):
            start, end = points[corners, :2]
            across, down = end - start
            side = _EYE_MARGIN * max(math.hypot(across, down), 1.0)
            x, y = (start + end) / 2
            matrix = Region(x, y, side, math.atan2(down, across)).matrix(
                _EYE_SIZE, mirrored=mirrored
            )
            (outline,) = self._iris(network_input(crop(image, matrix, _EYE_SIZE, _EYE_SIZE)))
            points[eye, :2] = transform(matrix, outline.reshape(-1, 3)[: len(eye), :2])
        return points

    def _fit_once(self, image: ImageArray, region: Region) -> Mesh:
        matrix = region.matrix(_MESH_SIZE)
        raw, logit = self._mesh(network_input(crop(image, matrix, _MESH_SIZE, _MESH_SIZE)))
        raw = raw.reshape(-1, 3)
        depth = raw[:, 2] * (region.side / _MESH_SIZE)
        points = np.column_stack([transform(matrix, raw[:, :2]), depth])
        return Mesh(points, _region_around(points[:, :2]), float(logit[0]))


def _region_around(points: FloatArray) -> Region:
    across, down = points[263] - points[33]
    angle = math.atan2(down, across)
    axes = np.array([[math.cos(angle), math.sin(angle)], [-math.sin(angle), math.cos(angle)]])
    level = axes @ points.T
    low, high = level.min(axis=1), level.max(axis=1)
    x, y = ((low + high) / 2 @ axes).tolist()
    return Region(x, y, max(float((high - low).max()) * _MESH_MARGIN, 1.0), angle)
