"""Finding faces with BlazeFace, in the whole frame or tile by tile."""

import math
from collections.abc import Iterable
from pathlib import Path

import numpy as np

from engine.face.network import load_network, network_input
from engine.face.picture import Picture, Region, transform
from engine.types import FloatArray

_SIZE = 128
_MIN_LOGIT = 0.0  # a probability of 0.5; the mesh model rejects false detections
_MARGIN = 1.5  # the mesh expects this much room around the box
_MIN_SHARE = 1 / 7  # of its window: the detector misses smaller faces
_MIN_FACE_WIDTH = 40  # pixels
_MAX_HALVINGS = 3
_TILE_STRIDE = 0.7


def _anchors() -> FloatArray:
    """Return the (896, 2) centres of the cells that the detector's outputs are relative to."""
    layers = []
    for cells, per_cell in ((16, 2), (8, 6)):
        centres = (np.arange(cells) + 0.5) * _SIZE / cells
        grid = np.stack(np.meshgrid(centres, centres), axis=-1).reshape(-1, 2)
        layers.append(np.repeat(grid, per_cell, axis=0))
    return np.concatenate(layers)


_ANCHORS = _anchors()


def tiles(picture: Picture, narrowest: float = _MIN_FACE_WIDTH) -> list[Region]:
    """Return overlapping windows of halving sizes, for faces too small to find in a whole frame."""
    height, width = picture.height, picture.width
    side = float(max(width, height))
    windows: list[Region] = []
    for _ in range(_MAX_HALVINGS):
        if side * _MIN_SHARE <= max(narrowest, _MIN_FACE_WIDTH):
            break
        side /= 2
        windows += [Region(x, y, side) for y in _spread(height, side) for x in _spread(width, side)]
    return windows


def _spread(length: int, side: float) -> list[float]:
    if length <= side:
        return [length / 2]
    count = math.ceil((length - side) / (side * _TILE_STRIDE)) + 1
    return np.linspace(side / 2, length - side / 2, count).tolist()


class Detector:
    def __init__(self, path: Path) -> None:
        self._network = load_network(path, ("regressors", "classificators"))

    def detect(self, picture: Picture, windows: Iterable[Region]) -> dict[Region, float]:
        """Return each likely face's region, eyes level, and its logit, the most confident first."""
        found = [hit for window in windows for hit in self._detect_in(picture, window)]
        regions: dict[Region, float] = {}
        for logit, region in sorted(found, reverse=True):
            if not any(region.is_near(kept) for kept in regions):
                regions[region] = logit
        return regions

    def _detect_in(self, picture: Picture, window: Region) -> list[tuple[float, Region]]:
        matrix = window.matrix(_SIZE)
        boxes, logits = self._network(network_input(picture.crop(matrix, _SIZE, _SIZE)) * 2 - 1)
        hits = []
        for i in np.flatnonzero(logits > _MIN_LOGIT):
            centre, size, *keypoints = boxes.reshape(-1, 8, 2)[i]
            points = np.array([centre, keypoints[0], keypoints[1]]) + _ANCHORS[i]
            (x, y), eye, other_eye = transform(matrix, points)
            across, down = other_eye - eye
            side = float(size.max()) * _MARGIN * window.side / _SIZE
            if side > 0:
                region = Region(float(x), float(y), side, math.atan2(down, across))
                hits.append((float(logits[i]), region))
        return hits
