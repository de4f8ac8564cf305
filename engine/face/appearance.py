"""A rough signature of a head, to tell the few people in one scene apart.

This is no face recognition: it holds the directions of edges around the hair, eyes and nose, and
the colour of the skin. It leaves out the mouth, which expressions change most.
"""

import cv2
import numpy as np

from engine.face.alignment import Alignment, Window
from engine.types import FloatArray, ImageArray

_WINDOW = Window(36, 42, 16, 24)
_CELL = 6
_DIRECTIONS = np.array([[np.cos(turn), np.sin(turn)] for turn in np.arange(8) * np.pi / 4]).T
_CHEEKS = np.s_[28:36, 6:30]
_BLACK_LEVEL = 12  # keeps the noise of dark pixels from looking like colour
_OVEREXPOSED = np.log(252 + _BLACK_LEVEL)  # clipped skin has lost its colour

_EDGES = slice(0, -6)
_SKIN = slice(-6, -3)
_SCENE = slice(-3, None)
SIGNATURE_SIZE = (_WINDOW.width // _CELL) * (_WINDOW.height // _CELL) * _DIRECTIONS.shape[1] + 6

_HUE_WEIGHT = 1.5
_LIGHTNESS_WEIGHT = 0.25  # a step towards a lamp changes lightness, but hardly hue


def signature(image: ImageArray, alignment: Alignment) -> FloatArray:
    """(SIGNATURE_SIZE,) for the face in a BGR frame. Signatures may be averaged."""
    head = alignment.view(image, _WINDOW)
    stride = max(1, max(image.shape) // 24)
    scene = image[::stride, ::stride]
    return np.concatenate([_edges(head), _colour(head[_CHEEKS]), _colour(scene)], dtype=np.float32)


def difference(a: FloatArray, b: FloatArray) -> float:
    """0 for equal signatures, about 0.1 between one person's expressions, more for two people."""
    edges = edge_difference(a, b)
    if max(a[_SKIN].max(), b[_SKIN].max()) > _OVEREXPOSED:
        return edges
    skin, scene = (_colour_distance(a[part] - b[part]) for part in (_SKIN, _SCENE))
    # Skin that changed no more than the whole scene did may be the same skin in another light.
    return edges + max(0.0, skin - scene)


def edge_difference(a: FloatArray, b: FloatArray) -> float:
    """The part of `difference` that ignores colour: 1 minus the cosine of the edge patterns."""
    lengths = float(np.linalg.norm(a[_EDGES]) * np.linalg.norm(b[_EDGES]))
    return float(1 - a[_EDGES] @ b[_EDGES] / max(lengths, 1e-6))


def _edges(head: ImageArray) -> FloatArray:
    grey = cv2.GaussianBlur(cv2.cvtColor(head, cv2.COLOR_BGR2GRAY).astype(np.float32), (3, 3), 0.6)
    slopes = np.dstack([cv2.Sobel(grey, cv2.CV_32F, dx, 1 - dx, ksize=1) for dx in (1, 0)])
    along = np.maximum(slopes @ _DIRECTIONS, 0)
    votes = along * along * along / (np.square(slopes).sum(axis=2, keepdims=True) + 1e-3)
    rows, columns = _WINDOW.height // _CELL, _WINDOW.width // _CELL
    cells = votes.reshape(rows, _CELL, columns, _CELL, -1).sum(axis=1).sum(axis=2)
    strength = cells.sum(axis=2, keepdims=True)
    cells = np.sqrt(cells / (strength + 0.3 * strength.mean() + 1e-3))
    return (cells - cells.mean(axis=2, keepdims=True)).ravel()


def _colour(pixels: ImageArray) -> FloatArray:
    """The median colour as logarithms, in which a change of light is a shift."""
    levels = np.sort(pixels.reshape(-1, 3), axis=0, kind="stable")
    return np.log(levels[len(levels) // 2].astype(np.float32) + _BLACK_LEVEL)


def _colour_distance(shift: FloatArray) -> float:
    lightness = shift.mean()
    hue = np.linalg.norm(shift - lightness)
    return float(_HUE_WEIGHT * hue + _LIGHTNESS_WEIGHT * abs(lightness))
