"""Soft-edged painting in face units: the eyes are 1 apart, around the origin, and y runs down."""

import math

import cv2
import numpy as np
from numpy.typing import ArrayLike

from engine.types import FloatArray, ImageArray

Colour = tuple[float, float, float]
"""Red, green and blue, 0 to 255."""

WHITE: Colour = (255, 255, 255)
BLACK: Colour = (0, 0, 0)

_SUBPIXEL_BITS = 4
_STEPS = np.linspace(0, 1, 8, endpoint=False)[:, np.newaxis]
_CATMULL_ROM = (_STEPS ** np.arange(4)) @ (
    np.array([[0, 2, 0, 0], [-1, 0, 1, 0], [2, -5, 4, -1], [-1, 3, -3, 1]]) / 2
)
_CIRCLE = np.array([(math.cos(t), math.sin(t)) for t in np.linspace(0, math.tau, 64)])


def mix(a: Colour, b: Colour, share: float) -> Colour:
    red, green, blue = (x + share * (y - x) for x, y in zip(a, b, strict=True))
    return red, green, blue


def ellipse(x: float, y: float, radius_x: float, radius_y: float) -> FloatArray:
    return _CIRCLE * (radius_x, radius_y) + (x, y)


def curve(points: ArrayLike, *, closed: bool = False) -> FloatArray:
    """Return a smooth line through the points."""
    knots = np.asarray(points, float)
    spans = np.arange(len(knots) if closed else len(knots) - 1)
    around = knots.take(spans[:, None] + np.arange(-1, 3), 0, mode="wrap" if closed else "clip")
    line = (_CATMULL_ROM @ around).reshape(-1, 2)
    return line if closed else np.vstack([line, knots[-1]])


def symmetric(right_half: ArrayLike) -> FloatArray:
    """Return a smooth outline from its right half, whose end points lie on the midline."""
    half = np.asarray(right_half, float)
    return curve(np.vstack([half, half[-2:0:-1] * (-1, 1)]), closed=True)


def between(upper: FloatArray, lower: FloatArray) -> FloatArray:
    """Return the outline of the area between two lines that run the same way."""
    return np.vstack([upper, lower[::-1]])


def stroke(line: FloatArray, width: float) -> FloatArray:
    """Return the outline of a brush stroke along `line`, tapering at both ends."""
    along = np.gradient(line, axis=0)
    normal = along[:, ::-1] * (-1, 1) / np.linalg.norm(along, axis=1, keepdims=True)
    swell = np.sqrt(1 - np.linspace(-1, 1, len(line)) ** 2)[:, np.newaxis] * width / 2
    return between(line + normal * swell, line - normal * swell)


class Canvas:
    """Paints on a BGR image in which `origin` is the origin and a unit is `scale` pixels."""

    def __init__(self, image: ImageArray, origin: tuple[float, float], scale: float) -> None:
        self.image = image
        self._origin = origin
        self._scale = scale

    def copy(self) -> "Canvas":
        return Canvas(self.image.copy(), self._origin, self._scale)

    def fill(
        self,
        outline: FloatArray,
        colour: Colour,
        opacity: float = 1.0,
        blur: float = 0.0,
        within: FloatArray | None = None,
    ) -> None:
        """Paint the inside of `outline`, softened by `blur` units and clipped to `within`."""
        pixels = outline * self._scale + self._origin
        sigma = blur * self._scale
        margin = 2.5 * sigma + 2
        left, top = np.maximum(pixels.min(axis=0) - margin, 0).astype(int)
        right, bottom = np.maximum(pixels.max(axis=0) + margin, 0).astype(int)
        area = self.image[top:bottom, left:right]
        if opacity <= 0 or not area.size:
            return
        cover = self._cover(outline, area, left, top) * np.float32(min(opacity, 1))
        if sigma:
            cover = np.asarray(cv2.GaussianBlur(cover, (0, 0), sigma))
        if within is not None:
            cover *= self._cover(within, area, left, top)
        paint = np.tile(np.array(colour[::-1], np.uint8), (*cover.shape, 1))
        area[:] = cv2.blendLinear(paint, area, cover, 1 - cover)

    def _cover(self, outline: FloatArray, area: ImageArray, left: int, top: int) -> FloatArray:
        pixels = outline * self._scale + self._origin - (left, top)
        polygon = (pixels * 2**_SUBPIXEL_BITS).round().astype(np.int32)
        mask = np.zeros(area.shape[:2], np.uint8)
        cv2.fillPoly(mask, [polygon], (255,), cv2.LINE_AA, _SUBPIXEL_BITS)
        return mask * np.float32(1 / 255)
