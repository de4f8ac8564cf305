"""Histograms of oriented gradients (HOG), normalised for local contrast."""

import numpy as np

from engine.compiling import compiled
from engine.types import FloatArray, ImageArray

CELL = 8
BINS = 9
_RANGE = 255
# A cell's gradient energy from sensor noise alone. It keeps bare skin from being amplified.
_NOISE_FLOOR = 60.0


def _tabulate() -> tuple[FloatArray, FloatArray]:
    """Return the strength and direction (in bins) of each gradient that 8-bit pixels can have."""
    dy, dx = np.mgrid[-_RANGE : _RANGE + 1, -_RANGE : _RANGE + 1]
    direction = np.arctan2(dy, dx) % np.pi * BINS / np.pi
    return np.hypot(dx, dy).astype(np.float32), direction.astype(np.float32)


_STRENGTH, _DIRECTION = _tabulate()


def gradient_histograms(images: ImageArray) -> FloatArray:
    """Describe grey images (n, height, width) by (n, rows, columns, `BINS`) float32."""
    count, height, width = images.shape
    cells = np.empty((count, height // CELL, width // CELL, BINS), np.float32)
    _fill(np.ascontiguousarray(images), _STRENGTH, _DIRECTION, _NOISE_FLOOR, cells)
    return cells


@compiled(fastmath=True)
def _fill(
    images: ImageArray, strength: FloatArray, direction: FloatArray, floor: float, cells: FloatArray
) -> None:
    _, rows, columns, _ = cells.shape
    # A margin of one cell takes the votes that fall outside, so the loops need no checks.
    votes = np.empty((rows + 2, columns + 2, BINS), np.float32)
    for i in range(len(images)):
        _vote(images[i], strength, direction, votes)
        _normalise(votes, floor * images[i].mean() / 128 + 1, cells[i])


@compiled(fastmath=True)
def _vote(
    image: ImageArray, strength: FloatArray, direction: FloatArray, votes: FloatArray
) -> None:
    """Share each pixel between two directions and four cells, so small shifts change little."""
    height, width = image.shape
    rows, columns = votes.shape[0] - 2, votes.shape[1] - 2
    line = np.empty((width, BINS), np.float32)
    flat, band = line.reshape(-1), np.zeros((rows + 2, width * BINS), np.float32)
    for y in range(1, height - 1):
        flat[:] = 0
        for x in range(1, width - 1):
            dy = np.int32(image[y + 1, x]) - np.int32(image[y - 1, x]) + _RANGE
            dx = np.int32(image[y, x + 1]) - np.int32(image[y, x - 1]) + _RANGE
            low = int(direction[dy, dx])
            upper = strength[dy, dx] * (direction[dy, dx] - np.float32(low))
            line[x, low] = strength[dy, dx] - upper
            line[x, low + 1 if low + 1 < BINS else 0] = upper
        place = (y + 0.5) * rows / height + 0.5
        row, below = int(place), np.float32(place % 1)
        for k in range(len(flat)):
            band[row, k] += flat[k] - below * flat[k]
        for k in range(len(flat)):
            band[row + 1, k] += below * flat[k]
    votes[:] = 0
    for x in range(width):
        place = (x + 0.5) * columns / width + 0.5
        column, right = int(place), np.float32(place % 1)
        for row in range(1, rows + 1):
            for b in range(BINS):
                votes[row, column, b] += (1 - right) * band[row, x * BINS + b]
                votes[row, column + 1, b] += right * band[row, x * BINS + b]
    votes[:, 0] = 0
    votes[:, -1] = 0


@compiled(fastmath=True)
def _normalise(votes: FloatArray, floor: float, cells: FloatArray) -> None:
    """Divide each cell by the contrast around it. The square root damps the strongest edges."""
    energy = (votes * votes).sum(axis=2)
    for row in range(cells.shape[0]):
        for column in range(cells.shape[1]):
            contrast = np.sqrt(energy[row : row + 3, column : column + 3].mean() + floor * floor)
            for b in range(BINS):
                cells[row, column, b] = np.sqrt(max(votes[row + 1, column + 1, b], 0) / contrast)
