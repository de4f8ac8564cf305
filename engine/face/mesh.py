"""The 468 points of a face, from Face Mesh."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from engine.face.network import load_network, network_input
from engine.face.picture import Picture, Region, transform
from engine.types import FloatArray, IntArray

_MESH_SIZE = 192
_MESH_MARGIN = 1.5
_MIN_LOGIT = 0.0
_MAX_PASSES = 5
_PASSES_AFTER_DETECTION = 4
_SETTLED = 0.03
"""The share of its side by which a crop may still move or resize once the fit has converged."""
_INNER_LAYERS = {"p_re_lu_9": 24, "p_re_lu_12": 12}
"""The layers that best tell lips and eyes from other things, and the cells along their sides."""


@dataclass(frozen=True)
class Mesh:
    """A fitted mesh: (468, 3) points in frame pixels, the square around them, and the face logit.

    `layers` are the network's `_INNER_LAYERS`, and `in_crop` the points in the pixels of its input.
    """

    points: FloatArray
    region: Region
    logit: float
    layers: Sequence[FloatArray]
    in_crop: FloatArray

    def features_at(self, pairs: IntArray) -> FloatArray:
        """Return the network's inner activations midway between (n, 2) points, flattened."""
        places = self.in_crop[pairs].sum(axis=1) / (2 * _MESH_SIZE)
        layers = zip(self.layers, _INNER_LAYERS.values(), strict=True)
        return np.concatenate([_sample(layer, cells, places).ravel() for layer, cells in layers])


class MeshFitter:
    def __init__(self, path: Path) -> None:
        self._network = load_network(path, ("conv2d_21", "conv2d_31", *_INNER_LAYERS))

    def fit(self, picture: Picture, region: Region, *, detected: bool) -> Mesh | None:
        """Fit the mesh to the face in or near `region`. Return None if there is no face.

        The points depend a little on the crop, so it is refitted until it converges. A `detected`
        region gets more passes, so that a still gives the same mesh as a tracked frame.
        """
        least = _PASSES_AFTER_DETECTION if detected else 1
        for done in range(1, _MAX_PASSES + 1):
            mesh = self._fit_once(picture, region)
            if mesh.logit < _MIN_LOGIT:
                return None
            if done >= least and math.dist(mesh.region[:3], region[:3]) < _SETTLED * region.side:
                break
            region = mesh.region
        return mesh

    def _fit_once(self, picture: Picture, region: Region) -> Mesh:
        matrix = region.matrix(_MESH_SIZE)
        crop = picture.crop(matrix, _MESH_SIZE, _MESH_SIZE)
        raw, logit, *layers = self._network(network_input(crop))
        raw = raw.reshape(-1, 3)
        depth = raw[:, 2] * (region.side / _MESH_SIZE)
        points = np.column_stack([transform(matrix, raw[:, :2]), depth])
        return Mesh(points, _region_around(points[:, :2]), float(logit[0]), layers, raw[:, :2])


def _sample(layer: FloatArray, cells: int, places: FloatArray) -> FloatArray:
    """Interpolate a flattened square layer at (n, 2) shares of its side, to (n, channels)."""
    places = (places * cells - 0.5).clip(0, cells - 1)
    across, down = np.maximum(1 - np.abs(places.T[..., None] - np.arange(cells, dtype="f")), 0)
    shares = (down[:, :, None] * across[:, None, :]).reshape(len(places), -1)
    return np.asarray(shares @ layer.reshape(cells * cells, -1))


def _region_around(points: FloatArray) -> Region:
    across, down = points[263] - points[33]
    angle = math.atan2(down, across)
    axes = np.array([[math.cos(angle), math.sin(angle)], [-math.sin(angle), math.cos(angle)]])
    level = axes @ points.T
    low, high = level.min(axis=1), level.max(axis=1)
    x, y = ((low + high) / 2 @ axes).tolist()
    return Region(x, y, max(float((high - low).max()) * _MESH_MARGIN, 1.0), angle)
