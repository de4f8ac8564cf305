"""Colours as logarithms of blue, green and red, in which a change of light is a shift."""

import math

import numpy as np

from engine.types import FloatArray, ImageArray

BLACK_LEVEL = 12  # keeps the noise of dark pixels from looking like colour
_LOGARITHMS = np.log(np.arange(256, dtype=np.float32) + BLACK_LEVEL)
_HUE_WEIGHT = 1.5
_LIGHTNESS_WEIGHT = 0.25  # a step towards a lamp changes lightness, but hardly hue


def log_colours(pixels: ImageArray) -> FloatArray:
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
