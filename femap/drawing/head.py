"""The parts of a drawn person that expressions leave alone: shoulders, skin and hair."""

import math

import numpy as np

from engine.types import FloatArray
from femap.drawing.canvas import (
    BLACK,
    WHITE,
    Canvas,
    Colour,
    curve,
    ellipse,
    mix,
    stroke,
    symmetric,
)
from femap.drawing.people import DrawnPerson

BACKDROP: Colour = (208, 221, 230)
_BLUSH: Colour = (226, 100, 96)

# Outlines run from the top of the midline, down the right side.
_SHOULDERS = [(0, 2.1), (0.6, 2.15), (1.2, 2.42), (1.95, 2.72), (2.3, 3.6), (2.3, 9), (0, 9)]
_NECK = [(0, 1), (0.55, 1.1), (0.53, 1.9), (0.64, 2.25), (0.4, 2.58), (0, 2.7)]
_BOB = [(0, -1.72), (0.85, -1.48), (1.36, -0.6), (1.48, 0.7), (1.38, 1.65), (0.85, 1.95), (0, 1.8)]
_CAP = [(0, -1.62), (0.75, -1.44), (1.17, -0.8), (1.17, 0.1), (0, 0.4)]

# Hair that lies over the forehead: the hairline from left to right, closed over the crown.
_CROWN = [(1.16, -0.55), (0.76, -1.35), (0, -1.56), (-0.76, -1.35), (-1.16, -0.55)]
_HAIRLINES = {
    "bob": [(-1.1, 0.45), (-0.96, -0.4), (-0.5, -0.85), (0.2, -1.04), (0.42, -1.2), (0.66, -0.94),
            (0.97, -0.45), (1.1, 0.45)],
    "curls": [(-1.07, 0.1), (-0.97, -0.5), (-0.7, -0.98), (0, -1.1), (0.7, -0.98), (0.97, -0.5),
              (1.07, 0.1)],
    "short": [(-1.06, 0.2), (-0.96, -0.4), (-0.82, -0.9), (-0.55, -1.08), (0.1, -0.96),
              (0.78, -0.92), (0.96, -0.4), (1.06, 0.2)],
    "bun": [(-1.07, 0.15), (-0.95, -0.45), (-0.5, -0.93), (0, -1.16), (0.5, -0.93), (0.95, -0.45),
            (1.07, 0.15)],
}  # fmt: skip


def paint_head(canvas: Canvas, person: DrawnPerson) -> None:
    """Paint everything but the brows, eyes, nose and mouth, lit from the upper left."""
    jaw = person.jaw
    face = symmetric(
        [(0, -1.4), (0.75, -1.15), (1.04, -0.4), (1.05, 0.4), (0.97 * jaw, 1.05),
         (0.7 * jaw, 1.56), (0.32 * jaw, 1.84), (0, 1.9)]
    )  # fmt: skip
    _paint_back_hair(canvas, person)
    _paint_body(canvas, person, face)
    if person.hairstyle != "bob":
        _paint_ears(canvas, person)
    _paint_skin(canvas, person, face)
    _paint_front_hair(canvas, person, face)


def _paint_back_hair(canvas: Canvas, person: DrawnPerson) -> None:
    if person.hairstyle == "bob":
        hair = symmetric(_BOB)
        canvas.fill(hair, person.hair)
        canvas.fill(ellipse(0, 1.2, 1.1, 1.1), BLACK, 0.5, 0.15, within=hair)
        for side in (-1, 1):
            lock = curve([(1.0, -1.05), (1.27, -0.3), (1.34, 0.6), (1.27, 1.4)]) * (side, 1)
            canvas.fill(stroke(lock, 0.07), _sheen(person), 0.4, 0.03)
        return
    if person.hairstyle == "bun":
        bun = ellipse(0, -1.68, 0.5, 0.36)
        canvas.fill(bun, person.hair)
        canvas.fill(ellipse(-0.12, -1.84, 0.24, 0.08), _sheen(person), 0.6, 0.06, within=bun)
    canvas.fill(symmetric(_CAP), person.hair)
    if person.hairstyle == "curls":
        _paint_curls(canvas, person, 1.16, 1.3, 0.27)


def _paint_body(canvas: Canvas, person: DrawnPerson, face: FloatArray) -> None:
    shoulders, neck = symmetric(_SHOULDERS), symmetric(_NECK)
    canvas.fill(shoulders, person.shirt)
    canvas.fill(ellipse(2.2, 3.3, 0.9, 1.2), BLACK, 0.2, 0.2, within=shoulders)
    canvas.fill(ellipse(0, 2.25, 0.8, 0.58), mix(person.shirt, BLACK, 0.22), within=shoulders)
    canvas.fill(neck, mix(person.skin, person.shade, 0.18))
    canvas.fill(np.add(face, (0.05, 0.22)), person.shade, 0.6, 0.09, within=neck)


def _paint_ears(canvas: Canvas, person: DrawnPerson) -> None:
    for side in (-1, 1):
        canvas.fill(ellipse(side * 1.09, 0.32, 0.16, 0.32), mix(person.skin, person.shade, 0.2))
        canvas.fill(ellipse(side * 1.11, 0.31, 0.07, 0.19), person.shade, 0.6, 0.025)


def _paint_skin(canvas: Canvas, person: DrawnPerson, face: FloatArray) -> None:
    light = mix(person.skin, WHITE, 0.3)
    canvas.fill(face, mix(person.skin, person.shade, 0.5))
    canvas.fill(face * (0.92, 0.97) - (0.04, 0.02), person.skin, 1, 0.12, within=face)
    canvas.fill(ellipse(-0.12, -0.65, 0.5, 0.22), light, 0.5, 0.14, within=face)
    canvas.fill(ellipse(-0.02, 1.68, 0.17, 0.08), light, 0.4, 0.06)
    for side in (-1, 1):
        canvas.fill(ellipse(side * 0.45, -0.06, 0.29, 0.17), person.shade, 0.3, 0.08)
        canvas.fill(ellipse(side * 0.62, 0.6, 0.24, 0.17), _BLUSH, 0.22, 0.12, within=face)


def _paint_front_hair(canvas: Canvas, person: DrawnPerson, face: FloatArray) -> None:
    hair = curve(_HAIRLINES[person.hairstyle] + _CROWN, closed=True)
    canvas.fill(np.add(hair, (0, 0.07)), person.shade, 0.5, 0.05, within=face)
    canvas.fill(hair, person.hair)
    if person.hairstyle == "curls":
        _paint_curls(canvas, person, 1.08, 0.98, 0.15)
        return
    if person.hairstyle == "short":
        quiff = [(-0.6, -1.15), (-0.5, -1.6), (0.25, -1.76), (0.98, -1.45), (0.85, -1.0), (0, -1.1)]
        canvas.fill(curve(quiff, closed=True), person.hair)
    for lock in (
        [(0.2, -1.38), (-0.3, -1.3), (-0.75, -1.02), (-1.0, -0.62)],
        [(0.15, -1.2), (-0.25, -1.14), (-0.6, -0.98)],
        [(0.5, -1.36), (0.78, -1.14), (0.98, -0.8)],
    ):
        canvas.fill(stroke(curve(lock), 0.08), _sheen(person), 0.5, 0.03, within=hair)


def _paint_curls(
    canvas: Canvas, person: DrawnPerson, radius_x: float, radius_y: float, size: float
) -> None:
    for turn in np.linspace(-0.05, math.pi + 0.05, round(3.4 / size)):
        x, y = radius_x * math.cos(turn), -0.2 - radius_y * math.sin(turn)
        canvas.fill(ellipse(x, y, size, size), person.hair)
        glint = ellipse(x - size / 5, y - size / 3, size / 2.5, size / 4)
        canvas.fill(glint, _sheen(person), 0.3, size / 5)


def _sheen(person: DrawnPerson) -> Colour:
    return mix(person.hair, mix(person.skin, WHITE, 0.3), 0.35)
