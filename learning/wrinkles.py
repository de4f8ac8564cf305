"""The furrows that FACS describes for each action unit, which the head's smooth skin lacks."""

from typing import NamedTuple

import cv2
import numpy as np

from engine.types import FloatArray
from learning.head import Action

_PIXELS_PER_CM, _SIZE = 10, 240


class Furrow(NamedTuple):
    """A line on the person's left, in the head's centimetres, and how dark it can get."""

    points: tuple[tuple[float, float], ...]
    depth: float


_NASOLABIAL = ((1.9, 0.3), (2.7, -0.9), (3.3, -2.5), (3.2, -4.2))
FURROWS: dict[str, list[Furrow]] = {
    "au01": [Furrow(((0, y), (1.5, y + 0.1), (3, y - 0.1)), 0.2) for y in (7.2, 8.1, 9)],
    "au02": [Furrow(((2, y - 0.2), (3.8, y + 0.2), (5.5, y - 0.6)), 0.2) for y in (7.5, 8.4, 9.3)],
    "au04": [
        Furrow(((0.45, 4.9), (0.5, 6), (0.8, 7.2)), 0.45),
        Furrow(((1.3, 6.3), (1.8, 7), (2.6, 7.3)), 0.15),
        Furrow(((0, 4.4), (0.7, 4.3)), 0.15),
    ],
    "au06": [
        Furrow(((1.9, 2.5), (3.1, 1.8), (4.6, 2.3)), 0.3),
        *(Furrow(((4.7, 3.4 + step / 3), (5.9, 3.3 + step)), 0.25) for step in (-0.9, -0.2, 0.5)),
    ],
    "au07": [Furrow(((2, 2.9), (3.1, 2.5), (4.3, 2.9)), 0.25)],
    "au09": [
        Furrow(((0, 4.2), (0.8, 4.1)), 0.4),
        *(Furrow(((0.3, y), (0.9, y - 0.3), (1.6, y - 1)), 0.35) for y in (3.7, 3.1, 2.5)),
        Furrow(((1.3, 1.2), (2.2, 0.2), (2.8, -1.4)), 0.4),
    ],
    "au10": [Furrow(((1.7, 0.5), (2.5, -0.3), (2.9, -1.6), (3, -2.9)), 0.45)],
    "au12": [Furrow(_NASOLABIAL, 0.35)],
    "au14": [Furrow(((2.8, -2.7), (3, -3.4), (2.8, -4.1)), 0.45)],
    "au15": [Furrow(((2.4, -3.4), (2.9, -4.1), (3.1, -5.3)), 0.35)],
    "au17": [
        Furrow(((0, -4.9), (1, -5), (2, -5.8)), 0.45),
        *(Furrow(((x, y), (x + 0.3, y - 0.2)), 0.25) for x, y in ((0.2, -6), (1, -6.4), (0.4, -7))),
    ],
    "au18": [Furrow(((x, -2.7), (1.3 * x, -1.9)), 0.15) for x in (0.6, 1.2, 1.7)],
    "au20": [Furrow(((2.8, -1.8), (3.3, -3.4), (3.2, -5.4)), 0.25)],
    "au23": [Furrow(((0, -4.6), (1.2, -4.5), (2.2, -4.1)), 0.2)],
}


def on_chart(points: FloatArray) -> FloatArray:
    """Return where the head's points (n, 2 or 3) lie on a chart, in its pixels."""
    return (_SIZE / 2 + _PIXELS_PER_CM * points[:, :2] * (1, -1)).astype(np.float32)


def draw_furrows(action: Action, rng: np.random.Generator) -> FloatArray:
    """Return a chart of factors for the skin's brightness. Some skins barely crease."""
    chart, age = np.zeros((_SIZE, _SIZE), np.float32), rng.uniform(0.1, 1.1)
    for unit, strengths in action.units.items():
        for furrow in FURROWS.get(unit, ()):
            points = furrow.points + rng.normal(0, 0.15, 2)
            depth = furrow.depth * age * rng.uniform(0.3, 1.3)
            for side, strength in zip((-1, 1), strengths, strict=True):
                line = on_chart((points + rng.normal(0, 0.07, points.shape)) * (side, 1))
                layer = np.zeros(chart.shape, np.uint8)
                cv2.polylines(layer, [(16 * line).astype(np.int32)], False, 255, 2, cv2.LINE_AA, 4)
                chart += np.float32(depth * strength / 255) * layer
    # A furrow lies between two ridges, which catch the light.
    width = rng.uniform(0.8, 1.8)
    groove, ridges = (cv2.GaussianBlur(chart, (0, 0), sigma) for sigma in (width, 3 * width))
    return np.exp(1.3 * (0.7 * ridges - groove))
