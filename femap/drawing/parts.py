"""The parts of a drawn face that move: brows, eyes, nose and mouth."""

import numpy as np

from engine.types import FloatArray
from femap.drawing.canvas import (
    BLACK,
    WHITE,
    Canvas,
    Colour,
    between,
    curve,
    ellipse,
    mix,
    stroke,
)
from femap.drawing.expressions import Deformation
from femap.drawing.people import DrawnPerson

_EYE_WHITE: Colour = (248, 245, 241)
_TEETH: Colour = (250, 247, 240)
_THROAT: Colour = (66, 22, 28)
_TONGUE: Colour = (196, 88, 94)

_ACROSS = np.linspace(-1, 1, 33)
_ARCH = 1 - _ACROSS**2
_MOUTH_ROW = 1.17


def paint_parts(canvas: Canvas, person: DrawnPerson, move: Deformation) -> None:
    for side in (-1, 1):
        _paint_creases(canvas, person, move, side)
        _paint_eye(canvas, person, move, side)
        _paint_brow(canvas, person, move, side)
    _paint_nose(canvas, person, move)
    _paint_mouth(canvas, person, move)


def _paint_creases(canvas: Canvas, person: DrawnPerson, move: Deformation, side: int) -> None:
    def crease(points: list[tuple[float, float]], depth: float, width: float = 0.03) -> None:
        if depth > 0:
            line = curve(points) * (side, 1)
            canvas.fill(stroke(line, width), person.shade, depth, 0.018)

    corner_x, corner_y = 0.39 * person.mouth + move.stretch, _MOUTH_ROW - move.corners
    fold = [(0.26, 0.68 - 0.06 * move.wrinkle), (corner_x + 0.02, 0.87), (corner_x + 0.1, corner_y)]
    crease(fold, 0.55 * move.cheeks, 0.045)
    brow = -0.38 - move.inner_brow
    crease([(0.08, brow - 0.17), (0.055, brow - 0.05), (0.07, brow + 0.08)], 0.7 * move.frown)
    crease([(0.32, 0.15), (0.52, 0.19), (0.72, 0.12)], 8 * move.lower_lid, 0.02)
    for row in (0.06, 0.18):
        crease([(0.03, row), (0.11, row + 0.03), (0.19, row + 0.12)], 0.8 * move.wrinkle)
    for row, reach in ((-0.76, 0.5), (-0.86, 0.36)):
        line = [(-0.1, row), (reach / 2, row - 0.01), (reach, row + 0.12 - move.outer_brow / 2)]
        crease(line, 2.2 * (move.inner_brow - 0.04), 0.016)


def _paint_eye(canvas: Canvas, person: DrawnPerson, move: Deformation, side: int) -> None:
    x = side * (0.5 + 0.225 * person.eyes * _ACROSS)
    corners = 0.01 - 0.018 * _ACROSS
    lower = corners + (0.075 * person.eyes - move.lower_lid) * _ARCH**0.9
    wide = corners - (0.122 * person.eyes + move.upper_lid) * _ARCH**0.7
    upper = wide + move.blink * (lower - wide)
    lid, opening = _line(x, upper), between(_line(x, upper), _line(x, lower))
    canvas.fill(stroke(_line(x, wide - 0.055), 0.014), person.shade, 0.55, 0.01)
    if move.blink < 1:
        centre, radius = (side * 0.495, -0.02), 0.1 * person.eyes
        canvas.fill(opening, _EYE_WHITE)
        rings = ((1, mix(person.iris, BLACK, 0.5)), (0.8, person.iris), (0.42, (16, 12, 14)))
        for size, colour in rings:
            canvas.fill(ellipse(*centre, size * radius, size * radius), colour, within=opening)
        canvas.fill(stroke(lid, 0.07), BLACK, 0.28, 0.018, within=opening)
        canvas.fill(ellipse(centre[0] - 0.034, -0.048, 0.017, 0.017), WHITE, 0.95, within=opening)
        canvas.fill(stroke(_line(x, lower + 0.006), 0.006), person.shade, 0.7)
    canvas.fill(stroke(lid, 0.026), person.lashes)


def _paint_brow(canvas: Canvas, person: DrawnPerson, move: Deformation, side: int) -> None:
    inner, outer = move.inner_brow, move.outer_brow
    line = curve(
        [
            (0.2 - 0.06 * move.frown, -0.355 - inner),
            (0.4 - 0.03 * move.frown, -0.415 - 0.55 * inner - 0.4 * outer),
            (0.63, -0.415 - 0.15 * inner - 0.9 * outer),
            (0.83, -0.32 - 0.85 * outer),
        ]
    )
    thickness = np.interp(np.linspace(0, 1, len(line)), (0, 0.08, 0.6, 1), (0.4, 1, 0.8, 0.1))
    half = np.outer(thickness, (0, 0.04 * person.brows))
    outline = between(line - half, line + half) * (side, 1)
    canvas.fill(outline, mix(person.hair, BLACK, 0.2), 0.95, 0.007)


def _paint_nose(canvas: Canvas, person: DrawnPerson, move: Deformation) -> None:
    width, tip = person.nose * (1 + 0.1 * move.wrinkle), 0.66 - 0.04 * move.wrinkle
    wing = tip + 0.04 - 0.04 * move.wrinkle
    light = mix(person.skin, WHITE, 0.4)
    for side, depth in ((-1, 0.2), (1, 0.42)):
        flank = curve([(0.15, -0.08), (0.11, 0.22), (0.16 * width, tip)]) * (side, 1)
        canvas.fill(stroke(flank, 0.08), person.shade, depth, 0.04)
    canvas.fill(ellipse(0.01, tip + 0.12, 0.17 * width, 0.05), person.shade, 0.6, 0.035)
    canvas.fill(ellipse(-0.015, tip - 0.28, 0.03, 0.26), light, 0.45, 0.03)
    canvas.fill(ellipse(-0.015, tip - 0.01, 0.06, 0.05), light, 0.6, 0.03)
    for side in (-1, 1):
        rim = curve([(0.18, wing - 0.1), (0.225, wing), (0.17, wing + 0.075)]) * (side * width, 1)
        canvas.fill(stroke(rim, 0.018), person.shade, 0.7, 0.01)
        nostril = ellipse(side * 0.105 * width, wing + 0.06, 0.045, 0.02)
        canvas.fill(nostril, mix(person.shade, BLACK, 0.45), 0.85, 0.01)


def _paint_mouth(canvas: Canvas, person: DrawnPerson, move: Deformation) -> None:
    x = (0.39 * person.mouth + move.stretch) * _ACROSS
    corners = _MOUTH_ROW - 0.035 - move.corners
    # Parted lips are rounder than closed ones.
    arch = _ARCH ** (1 - min(0.45, 1.6 * (move.upper_lip + move.lower_lip)))
    top = corners + (_MOUTH_ROW - move.upper_lip - corners) * arch
    bottom = corners + (_MOUTH_ROW + move.lower_lip - corners) * arch
    fullness = (1 - 0.6 * move.press) * _ARCH**0.75
    bow = 1 - 0.25 * np.exp(-((_ACROSS / 0.14) ** 2))
    upper_edge = _line(1.04 * x, top - 0.09 * fullness * bow)
    lower_edge = _line(1.04 * x, bottom + 0.125 * fullness)
    upper, lower = _line(x, top), _line(x, bottom)

    canvas.fill(stroke(lower_edge[8:-8] + np.array((0, 0.04)), 0.06), person.shade, 0.45, 0.03)
    canvas.fill(between(upper, lower_edge), person.lips, 1, 0.007)
    canvas.fill(between(upper_edge, upper), mix(person.lips, BLACK, 0.13), 1, 0.007)
    canvas.fill(stroke((lower + lower_edge)[10:-12] / 2, 0.025), WHITE, 0.25, 0.014)
    if move.upper_lip + move.lower_lip > 0:
        opening = between(upper, lower)
        canvas.fill(opening, _THROAT)
        tongue = ellipse(0, _MOUTH_ROW + 0.33, 0.17, 0.09)
        canvas.fill(tongue, _TONGUE, 0.9, 0.02, within=opening)
        bite = _MOUTH_ROW + 0.07 - 0.35 * move.upper_lip - 0.1 * move.lower_lip
        bite_line = bite + 0.04 * move.cheeks - max(move.corners, 0) * _ACROSS**2
        teeth = between(_line(0.86 * x, top - 0.1), _line(0.8 * x, bite_line))
        canvas.fill(teeth, _TEETH, 1, 0.007, within=opening)
    canvas.fill(stroke(upper, 0.012), _THROAT, 0.75, 0.005)


def _line(x: FloatArray, y: FloatArray) -> FloatArray:
    return np.column_stack([x, y])
