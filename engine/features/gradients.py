"""Histograms of oriented gradients (HOG), normalised for local contrast."""

import cv2
import numpy as np

from engine.types import FloatArray, ImageArray

CELL = 8
BINS = 9
# A cell's gradient energy from sensor noise alone. It keeps bare skin from being amplified.
_NOISE_FLOOR = 60.0


def gradient_histograms(images: ImageArray) -> FloatArray:
    """Describe grey images (n, height, width) by (n, rows, columns, `BINS`) float32.

    Each pixel is shared between two directions and four cells, so small shifts change little.
    """
    count, height, width = images.shape
    # The outermost pixels have no gradient.
    down, across = cell_shares(height)[:, 1:-1].copy(), cell_shares(width)[:, 1:-1].T.copy()
    cells = np.empty((count, BINS, len(down), across.shape[1]), np.float32)
    pixels = np.arange((height - 2) * (width - 2))
    votes = np.zeros((BINS + 1, height - 2, width - 2), np.float32)  # 180° is added to 0° below
    flat = votes.reshape(-1)
    for image, described in zip(images, cells, strict=True):
        strength, direction = _gradients(image)
        lower = np.floor(direction)
        upper_share = strength * (direction - lower)
        places = lower.astype(np.intp) * len(pixels) + pixels
        flat.fill(0)
        flat[places] = strength - upper_share
        flat[len(pixels) :][places] = upper_share
        pooled = down @ votes @ across
        pooled[0] += pooled[BINS]
        described[:] = pooled[:BINS] / _contrast(pooled[:BINS], cv2.mean(image)[0])
    # The square root damps the strongest edges.
    return np.sqrt(np.maximum(cells, 0)).transpose(0, 2, 3, 1)


def cell_shares(pixels: int) -> FloatArray:
    """Return each cell's share of each pixel along one side, shape (cells, pixels)."""
    cells = pixels // CELL
    places = (np.arange(pixels) + 0.5) * cells / pixels - 0.5
    return np.maximum(1 - np.abs(places - np.arange(cells)[:, None]), 0).astype(np.float32)


def _gradients(image: ImageArray) -> tuple[FloatArray, FloatArray]:
    """Return the inner pixels' strengths, and their directions from 0 up to `BINS`, flattened."""
    dx = cv2.subtract(image[1:-1, 2:], image[1:-1, :-2], dtype=cv2.CV_32F)
    dy = cv2.subtract(image[2:, 1:-1], image[:-2, 1:-1], dtype=cv2.CV_32F)
    strength, degrees = cv2.cartToPolar(dx, dy, angleInDegrees=True)
    direction = degrees.ravel() / np.float32(180 / BINS)
    direction -= np.float32(BINS) * (direction >= BINS)
    return np.asarray(strength, np.float32).ravel(), direction


def _contrast(cells: FloatArray, brightness: float) -> FloatArray:
    """Return the root mean energy in the 3×3 cells around each of (`BINS`, rows, columns)."""
    energy = cv2.blur(np.square(cells).sum(axis=0), (3, 3), borderType=cv2.BORDER_CONSTANT)
    return np.sqrt(energy + (_NOISE_FLOOR * brightness / 128 + 1) ** 2)
