"""The strength of the skin's dark and light lines, cell by cell."""

import cv2
import numpy as np

from engine.features.gradients import cell_shares
from engine.types import FloatArray, ImageArray

DIRECTIONS = 4
_BLUR = 1.0
_LOGARITHMS = np.log(np.arange(256, dtype=np.float32) + 8)
_NOISE_FLOOR = 0.005
"""The curvature of sensor noise. Added to the contrast, it keeps bare skin from being amplified."""


def crease_strengths(images: ImageArray) -> FloatArray:
    """Describe grey images (n, height, width) by (n, rows, columns, 2, `DIRECTIONS`) float32.

    Each cell has its dark lines, then its light ones, by the direction in which one crosses them:
    0°, 45°, 90° and 135°. A gradient histogram cannot tell a furrow from a ridge or an edge.
    """
    count, height, width = images.shape
    down, across = _pooling(height), _pooling(width).T.copy()
    cells = np.empty((count, 2, DIRECTIONS, len(down), across.shape[1]), np.float32)
    curvatures = np.empty((2, DIRECTIONS, height, width), np.float32)
    for image, described in zip(images, cells, strict=True):
        # In logarithms, brighter light adds a constant, which has no curvature.
        smooth = cv2.GaussianBlur(cv2.LUT(image, _LOGARITHMS), (7, 7), _BLUR)
        xx, yy, xy = (cv2.Sobel(smooth, -1, *orders) for orders in ((2, 0), (0, 2), (1, 1)))
        mean = (xx + yy) / 2
        curvatures[0] = xx, mean + xy, yy, mean - xy
        np.abs(curvatures[0], out=curvatures[1])
        signed, size = down @ curvatures @ across
        described[:] = (size + signed) / 2, (size - signed) / 2
        contrast = cv2.GaussianBlur(size[0] + size[2], (5, 5), 0.9) + 2 * _NOISE_FLOOR
        described /= contrast
    return np.sqrt(np.maximum(cells, 0)).transpose(0, 3, 4, 1, 2)


def _pooling(pixels: int) -> FloatArray:
    """Return (cells, pixels) weights that average each cell along one side."""
    shares = cell_shares(pixels)
    return np.asarray(shares / shares.sum(axis=1, keepdims=True))
