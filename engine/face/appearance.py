"""A rough signature of a head, to tell the few people in one scene apart.

This is no face recognition: it holds the directions of edges around the hair, eyes and nose, and
the colours of skin, hair and clothes. It leaves out the mouth, which expressions change most.
"""

import math

import cv2
import numpy as np

from engine.face.alignment import Alignment, Window
from engine.face.picture import Picture, transform
from engine.types import FloatArray, ImageArray

LIKE_KNOWN = 0.22
"""A face whose `difference` from the subject's known signature is smaller is taken for theirs."""
UNLIKE_KNOWN = 0.35
"""More than light and pose change most people's signature between days."""

BLACK_LEVEL = 12  # keeps the noise of dark pixels from looking like colour
_LOGARITHMS = np.log(np.arange(256, dtype=np.float32) + BLACK_LEVEL)
_HUE_WEIGHT = 1.5
_LIGHTNESS_WEIGHT = 0.25  # a step towards a lamp changes lightness, but hardly hue

_WINDOW = Window(36, 42, 16, 24)
_CELL = 6
_CELLS = (_WINDOW.width // _CELL, _WINDOW.height // _CELL)
_AXES = np.array([[np.cos(turn), np.sin(turn)] for turn in np.arange(4) * np.pi / 4])
_CHEEKS = np.s_[28:36, 6:30]
_OVEREXPOSED = np.log(252 + BLACK_LEVEL)  # clipped skin has lost its colour

_HEAD_UNITS = Window(0, 0, 1, 0)  # eye distances, from between the eyes
_OUTFIT_PLACES = np.array(
    [
        [(x, y) for x in np.linspace(-0.4, 0.4, 8) for y in (-1.65, -1.5, -1.35)],  # the crown
        [(x, y) for x in (-1.2, -1.05, 1.05, 1.2) for y in np.linspace(-0.7, -0.1, 6)],  # temples
        [(x, y) for x in np.linspace(-1.1, 1.1, 8) for y in (3.1, 3.5, 3.9)],  # the chest
    ]
)

_EDGES = slice(0, -15)
_OUTFIT = slice(-15, -6)
_SKIN = slice(-6, -3)
_SCENE = slice(-3, None)
SIGNATURE_SIZE = math.prod(_CELLS) * 2 * len(_AXES) + 15

_OTHER_LIGHT = 0.15  # a larger change in the scene also shifts hair and clothes
_ONE_PERSON, _SURELY_ONE_PERSON = 0.34, 0.26
_SKIN_STEP, _OUTFIT_STEP = 0.06, 0.18
_OUTFIT_WEIGHT, _MAX_FOR_OUTFIT = 1.5, 0.2


def signature(picture: Picture, alignment: Alignment) -> FloatArray:
    """(SIGNATURE_SIZE,) for the face in a BGR frame. Signatures may be averaged."""
    head = alignment.view(picture, _WINDOW)
    stride = max(1, max(picture.width, picture.height) // 24)
    scene = picture.pixels[::stride, ::stride]
    skin = median_colour(head[_CHEEKS])
    places = transform(alignment.matrix(_HEAD_UNITS), _OUTFIT_PLACES)
    # Measured against the skin, hair and clothes keep their colours when the light changes.
    outfit = log_colours(picture.colours_at(places)).mean(axis=1) - skin
    return np.concatenate([_edges(head), *outfit, skin, median_colour(scene)], dtype=np.float32)


def difference(a: FloatArray, b: FloatArray) -> float:
    """0 for equal signatures, about 0.1 between one person's expressions, more for two people."""
    return edge_difference(a, b) + _skin_change(a, b)


def is_one_person(a: FloatArray, b: FloatArray, *, surely: bool = False) -> bool:
    """Whether two signatures match. Both must be from one recording, since colour weighs more.

    A change of hair or clothes only tightens the threshold, since a jacket may come off.
    """
    doubt = min(_OUTFIT_WEIGHT * _outfit_change(a, b), _MAX_FOR_OUTFIT)
    limit = _SURELY_ONE_PERSON if surely else _ONE_PERSON
    return edge_difference(a, b) + 2 * _skin_change(a, b) + doubt < limit


def keeps_colours(now: FloatArray, before: FloatArray) -> bool:
    """Whether skin, hair and clothes differ no more than between two frames of a moving head."""
    return _skin_change(now, before) < _SKIN_STEP and _outfit_change(now, before) < _OUTFIT_STEP


def edge_difference(a: FloatArray, b: FloatArray) -> float:
    """The part of `difference` that ignores colour: 1 minus the cosine of the edge patterns."""
    lengths = float(np.linalg.norm(a[_EDGES]) * np.linalg.norm(b[_EDGES]))
    return float(1 - a[_EDGES] @ b[_EDGES] / max(lengths, 1e-6))


def colours(signature: FloatArray) -> list[float]:
    """The scene's blueness, redness and lightness, and the skin's lightness against it."""
    blue, green, red = scene = signature[_SCENE]
    return [blue - green, red - green, scene.mean(), signature[_SKIN].mean() - scene.mean()]


def _outfit_change(a: FloatArray, b: FloatArray) -> float:
    change = sum(map(colour_distance, (a[_OUTFIT] - b[_OUTFIT]).reshape(-1, 3))) / 3
    return max(0.0, change - max(0.0, colour_distance(a[_SCENE] - b[_SCENE]) - _OTHER_LIGHT))


def _skin_change(a: FloatArray, b: FloatArray) -> float:
    if max(*a[_SKIN].tolist(), *b[_SKIN].tolist()) > _OVEREXPOSED:
        return 0.0
    skin, scene = (colour_distance(a[part] - b[part]) for part in (_SKIN, _SCENE))
    # Subtract the scene's change, which a change of light would also cause in the skin.
    return max(0.0, skin - scene)


def _edges(head: ImageArray) -> FloatArray:
    grey = cv2.GaussianBlur(cv2.cvtColor(head, cv2.COLOR_BGR2GRAY).astype(np.float32), (3, 3), 0.6)
    across, down = (cv2.Sobel(grey, cv2.CV_32F, dx, 1 - dx, ksize=1) for dx in (1, 0))
    softening = np.cbrt(across * across + down * down + 1e-3)
    along = cv2.transform(cv2.merge([across / softening, down / softening]), _AXES)
    votes = along * along * along  # for one way along each axis if positive, else for the other
    signed, size = (
        cv2.resize(v, _CELLS, interpolation=cv2.INTER_AREA) for v in (votes, abs(votes))
    )
    cells = np.maximum(np.dstack([size + signed, size - signed]), 0) * (_CELL**2 / 2)
    strength = cells.sum(axis=2, keepdims=True)
    cells = np.sqrt(cells / (strength + 0.3 * strength.mean() + 1e-3))
    return (cells - cells.mean(axis=2, keepdims=True)).ravel()


def log_colours(pixels: ImageArray) -> FloatArray:
    """The logarithms of blue, green and red, in which a change of light is a shift."""
    return _LOGARITHMS[pixels]


def median_colour(pixels: ImageArray) -> FloatArray:
    """(3,) for pixels (..., 3)."""
    levels = np.sort(pixels.reshape(-1, 3), axis=0, kind="stable")
    return log_colours(levels[len(levels) // 2])


def colour_distance(shift: FloatArray) -> float:
    channels = shift.tolist()
    lightness = sum(channels) / 3
    hue = math.dist(channels, [lightness] * 3)
    return float(_HUE_WEIGHT * hue + _LIGHTNESS_WEIGHT * abs(lightness))
