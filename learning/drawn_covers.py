"""Drawing covers over a face's mouth or eyes, and the changes that must not pass for one.

Each function takes a `Canvas` and a random generator, and changes the canvas in place.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Self

import cv2
import numpy as np
from numpy.random import Generator
from numpy.typing import ArrayLike

from engine.face.finder import Detection
from engine.face.picture import Region, transform
from engine.types import FloatArray, ImageArray

SIDE = 224
FACE = Region(SIDE / 2, SIDE / 2, 192)
"""Where the face lies on a canvas."""

_JAW = [234, 93, 132, 58, 172, 136, 150, 149, 176, 148, 152]
_JAW += [377, 400, 378, 379, 365, 397, 288, 361, 323, 454]
_OUTER_LIPS = [61, 40, 37, 0, 267, 270, 291, 321, 314, 17, 84, 91]
_LIP_LINE = [61, 80, 82, 13, 312, 310, 291]
_GOATEE = [2, 326, 423, 436, 432, 430, 378, 377, 152, 148, 149, 210, 212, 216, 203, 97]
_MOUSTACHE = [2, 326, 426, 436, 287, 270, 267, 0, 37, 40, 57, 216, 206, 97]
_CHIN = [18, 406, 424, 378, 377, 152, 148, 149, 204, 182]
_CHEEKS = [50, 101, 118, 280, 330, 347, 195, 151]
_CLOTH = [(25, 25, 25), (235, 235, 235), (225, 200, 160), (130, 130, 130), (90, 45, 25)]
_Y, _X = np.mgrid[:SIDE, :SIDE].astype(np.float32)


@dataclass
class Canvas:
    """A level face in (SIDE, SIDE, 3) float BGR, its (468, 2) mesh, and its eye distance."""

    pixels: FloatArray
    points: FloatArray
    unit: float

    @classmethod
    def of(cls, face: Detection) -> Self:
        zoom = FACE.side / face.region.side
        matrix = face.region._replace(side=SIDE / zoom).matrix(SIDE)
        points = transform(cv2.invertAffineTransform(matrix), face.mesh.points[:, :2])
        pixels = face.picture.crop(matrix, SIDE, SIDE).astype(np.float32)
        return cls(pixels, points, zoom * face.alignment.scale)

    @property
    def image(self) -> ImageArray:
        return self.pixels.clip(0, 255).astype(np.uint8)

    @property
    def mouth(self) -> FloatArray:
        return self.points[[0, 17, 61, 291]].mean(axis=0)

    @property
    def eyes(self) -> FloatArray:
        return self.points[[33, 133, 263, 362]].mean(axis=0)

    @property
    def skin(self) -> FloatArray:
        x, y = self.points[_CHEEKS].clip(0, SIDE - 1).astype(int).T
        return np.median(self.pixels[y, x], axis=0)

    def paint(self, area: FloatArray, colours: FloatArray, blur: float = 0.7) -> None:
        alpha = cv2.GaussianBlur(area, (0, 0), blur)
        layer = np.broadcast_to(colours, self.pixels.shape).astype(np.float32, order="C")
        self.pixels = cv2.blendLinear(layer, self.pixels, alpha, 1 - alpha)

    def put(self, area: FloatArray, colours: FloatArray, rng: Generator) -> None:
        """Paint a thing in front of the face: flat, or shaded and with a shadow."""
        if rng.random() < 0.8:
            soft = cv2.GaussianBlur(area, (0, 0), 3)
            shadow = np.roll(soft, rng.integers(-3, 6, 2), axis=(0, 1))
            self.pixels *= (1 - rng.uniform(0, 0.5) * shadow)[..., None]
            shading = (1 + rng.uniform(0, 0.6) * (soft - 1)) * (1 + _noise(rng, 5, 0.15))
            colours = colours * shading[..., None]
        self.paint(area, colours, rng.uniform(0.4, 1.3))


Drawing = Callable[[Canvas, Generator], None]


def mask(canvas: Canvas, rng: Generator) -> None:
    """Draw a face mask or a scarf, over the nose or just under it."""
    top = [[346, 197, 117], [347, 195, 118], [280, 4, 50], [411, 2, 187]][rng.integers(4)]
    inset = rng.integers(1, 5)
    outline = canvas.points[_JAW[inset:-inset] + top]
    outline = canvas.mouth + (outline - canvas.mouth) * (rng.uniform(0.95, 1.15), 1.05)
    # On a turned head the lips stand out beyond the far cheek.
    area = _hull(np.vstack([outline, _widened(canvas.points[_OUTER_LIPS], 1.2)]))
    colours = _material(canvas, rng)
    if rng.random() < 0.5:
        rows = _Y + rng.normal(0, 0.003) * (_X - canvas.mouth[0]) ** 2 + _noise(rng, 4, 3)
        pleats = (rows / (canvas.unit * rng.uniform(0.15, 0.5)) + rng.random()) % 1
        colours = colours * (1 - rng.uniform(0.05, 0.4) * pleats ** rng.uniform(1, 6))[..., None]
    canvas.put(area, colours, rng)


def hand(
    canvas: Canvas,
    rng: Generator,
    centre: FloatArray | None = None,
    angles: tuple[float, float] = (1.2, 1.9),
) -> None:
    """Draw four fingers and a palm in the face's own colour, over the mouth or at `centre`.

    There, `angles` is the range of directions to the wrist, in radians.
    """
    unit, angle = canvas.unit, rng.uniform(-0.3, np.pi + 0.3)
    if centre is None:
        centre = canvas.mouth + rng.normal(0, 0.08 * unit, 2)
    else:
        angle = rng.uniform(*angles)
    along = np.array([np.cos(angle), np.sin(angle)])  # towards the wrist
    across, width = along[::-1] * (1, -1), unit * rng.uniform(0.25, 0.36)
    reach, palm = unit * rng.uniform(0.55, 1.3), unit * rng.uniform(0.1, 1.0)
    fan, fingers = rng.uniform(0.95, 1.15), np.zeros((SIDE, SIDE), np.uint8)
    for place in (-1.5, -0.5, 0.5, 1.5):
        tip = centre + fan * place * width * across - (reach - 0.3 * width * place**2) * along
        finger = _stroke(tip, centre + place * width * across + 2 * unit * along, width)
        fingers = np.maximum(fingers * (cv2.dilate(finger, None) == 0), finger).astype(np.uint8)
    back = centre + (2 * width + palm - reach / 2) * along
    solid = np.maximum(fingers, _stroke(back, back + 3 * unit * along, 4 * width))
    depth = cv2.distanceTransform(solid, cv2.DIST_L2, 3) / (width * rng.uniform(0.15, 0.5))
    shading = 1 - rng.uniform(0.1, 0.65) * (1 - np.minimum(depth, 1)) ** 2
    shading *= 1 + _noise(rng, 25, 0.06)
    colours = _like_skin(canvas, rng) * shading[..., None]
    area = cv2.morphologyEx(solid, cv2.MORPH_CLOSE, np.ones((3, 3), np.uint8))
    canvas.put(area.astype(np.float32), colours, rng)


def cup(canvas: Canvas, rng: Generator) -> None:
    """Draw a cup, a phone or a sheet of paper, held up from below."""
    unit, (x, _) = canvas.unit, canvas.mouth + rng.normal(0, 0.07 * canvas.unit, 2)
    top, half = canvas.points[0, 1] - unit * rng.uniform(0, 0.45), unit * rng.uniform(0.42, 1.0)
    foot, bottom = half * rng.uniform(0.7, 1.1), top + unit * rng.uniform(0.9, 2.2)
    lean = rng.normal(0, 0.12 * unit)
    corners = [(x - half, top), (x + half, top), (x + lean + foot, bottom)]
    area = _hull(np.array([*corners, (x + lean - foot, bottom)]))
    colours = _material(canvas, rng)
    if rng.random() < 0.5:
        rim = _ellipse((x, top), (half, half * rng.uniform(0.1, 0.35)))
        shading = 1 - rng.uniform(0, 0.4) * np.minimum(((_X - x) / half) ** 2, 1)
        colours = colours * (shading * (1 - rng.uniform(0, 0.6) * rim))[..., None]
        area = np.maximum(area, rim)
    canvas.put(area, colours, rng)


def blob(canvas: Canvas, rng: Generator) -> None:
    """Draw an oval of any material, from one that just hides the lips to one that hides the jaw."""
    least = np.ptp(canvas.points[_OUTER_LIPS], axis=0) / 2 + 0.1 * canvas.unit
    radii = least + canvas.unit * rng.uniform(0, 0.5, 2)
    centre = canvas.mouth + (radii - least) * rng.uniform((-0.7, -0.3), (0.7, 0.8))
    canvas.put(_ellipse(centre, radii), _material(canvas, rng), rng)


def beard(canvas: Canvas, rng: Generator) -> None:
    """Draw a full beard, a goatee, a moustache or a dark chin, which leaves the lips bare."""
    full = [*_JAW[2:-2], 411, 2, 187]
    outline = [full, _GOATEE, _MOUSTACHE, _CHIN, [*_JAW[3:-3], 287, 17, 57]][rng.integers(5)]
    lips = _hull(_widened(canvas.points[_OUTER_LIPS], rng.uniform(0.95, 1.3)))
    area = _polygon(canvas.points[outline]) * (1 - lips) * min(rng.uniform(0.6, 1.3), 1)
    shade = rng.uniform(0.05, 0.4) if rng.random() < 0.8 else rng.uniform(0.8, 1.4)
    colour = shade * (canvas.skin.mean() + rng.random() * (canvas.skin - canvas.skin.mean()))
    canvas.paint(area, colour * (1 + _noise(rng, 120, 0.4))[..., None], rng.uniform(0.5, 2.5))


def under_the_lips(canvas: Canvas, rng: Generator) -> None:
    """Draw a collar, a lowered mask or a hand on the chin."""
    top = canvas.points[17] + (0, canvas.unit * rng.uniform(0.1, 0.45))
    if rng.random() < 0.3:
        return hand(canvas, rng, top + np.array([rng.normal(0, 0.4), 1.4]) * canvas.unit)
    radii = canvas.unit * rng.uniform((0.5, 0.4), (2, 1.2))
    return canvas.put(_ellipse((top[0], top[1] + radii[1]), radii), _material(canvas, rng), rng)


def open_mouth(canvas: Canvas, rng: Generator) -> None:
    """Drop the jaw, and show the inside with or without teeth and a tongue."""
    unit, skin, line = canvas.unit, canvas.skin, _lip_line(canvas)
    middle, half = canvas.mouth[0], np.ptp(canvas.points[_LIP_LINE, 0]) / 2 + 1
    drop, below = unit * rng.uniform(0.15, 0.65), _Y - line
    gap = drop * np.sqrt(np.maximum(1 - ((_X - middle) / half) ** 2, 0))
    shift = gap + (drop - gap) * (below / (drop + 0.5 * unit)).clip(0, 1)
    _shift_rows(canvas, shift * (below > 0))
    inside = ((below > 0) & (below < gap)).astype(np.float32)
    canvas.paint(inside, skin * (0.6, 0.6, 1) * rng.uniform(0.05, 0.45), 1)
    if rng.random() < 0.6:
        teeth = inside * (below < unit * rng.uniform(0.04, 0.13))
        canvas.paint(teeth, np.full(3, skin.max() * rng.uniform(0.7, 1.2)), 1)
    if rng.random() < 0.6:
        radii = half * rng.uniform(0.5, 0.8), unit * rng.uniform(0.12, 0.3)
        tongue = _ellipse((middle, canvas.mouth[1] + 0.6 * drop + radii[1] / 2), radii)
        colour = (
            skin * (0.9, 0.75, 1) * rng.uniform(0.6, 1.1) * (1 + _noise(rng, 20, 0.1))[..., None]
        )
        canvas.paint(tongue * inside if rng.random() < 0.5 else tongue, colour, 1)


def pressed_lips(canvas: Canvas, rng: Generator) -> None:
    """Roll the lips in, so that little but their line is left."""
    below = _Y - _lip_line(canvas)
    height = (canvas.points[17, 1] - canvas.points[0, 1]) / 2 * rng.uniform(0.5, 1)
    reach = np.exp(-(((_X - canvas.mouth[0]) / (0.45 * canvas.unit)) ** 4))
    pull = np.tanh(below / 2.5) * np.exp(-((below / (0.5 * canvas.unit)) ** 2))
    _shift_rows(canvas, -height * reach * pull)


def sunglasses(canvas: Canvas, rng: Generator) -> None:
    """Draw dark, tinted or mirrored lenses, through which the eyes do not show."""
    lenses = _lenses(canvas, rng)
    tint = rng.uniform(0.6, 1.4, 3) * (rng.uniform(5, 50) if rng.random() < 0.75 else 120)
    fade = 1 + rng.normal(0, 0.015) * (_Y - canvas.eyes[1]) + _noise(rng, rng.integers(5, 40), 0.5)
    seen_through = rng.uniform(-0.1, 0.1) * canvas.pixels
    canvas.put(lenses, tint * fade.clip(0.2)[..., None] + seen_through.clip(0), rng)
    _frame(canvas, lenses, rng)


def hand_over_eyes(canvas: Canvas, rng: Generator) -> None:
    """Draw a hand across both eyes, from either side."""
    angle = rng.choice([0, np.pi])
    centre = canvas.eyes + canvas.unit * rng.normal((-0.3 * np.cos(angle), 0), 0.05)
    hand(canvas, rng, centre, (angle - 0.2, angle + 0.2))


def brim(canvas: Canvas, rng: Generator) -> None:
    """Draw a hat's brim, a fringe or a blindfold that comes down over the eyes."""
    radii = canvas.unit * rng.uniform((1.3, 0.35), (2.5, 1.2))
    lowest = canvas.eyes[1] + canvas.unit * rng.uniform(0.22, 0.4)
    canvas.put(_ellipse((canvas.eyes[0], lowest - radii[1]), radii), _material(canvas, rng), rng)


def glasses(canvas: Canvas, rng: Generator) -> None:
    """Draw clear lenses, with some glare or a slight tint."""
    lenses = _lenses(canvas, rng)
    glare = (_noise(rng, rng.integers(6, 25), 40) + rng.uniform(0, 15)).clip(0)
    canvas.paint(lenses, canvas.pixels * rng.uniform(0.7, 1) + glare[..., None])
    _frame(canvas, lenses, rng)


def over_the_brows(canvas: Canvas, rng: Generator) -> None:
    """Draw a hat or a fringe that leaves the eyes bare, but may shade them."""
    radii = canvas.unit * rng.uniform((1.1, 0.4), (2.5, 1.2))
    lowest = canvas.eyes[1] - canvas.unit * rng.uniform(0.17, 0.5)
    shade = _ellipse((canvas.eyes[0], lowest - radii[1] + 0.7 * canvas.unit), radii)
    canvas.paint(shade, canvas.pixels * rng.uniform(0.4, 1), 4)
    canvas.put(_ellipse((canvas.eyes[0], lowest - radii[1]), radii), _material(canvas, rng), rng)


def poor_camera(canvas: Canvas, rng: Generator) -> None:
    """Degrade the picture at random, as a poor camera would.

    It may become grey, tinted, lit from the side, dim, overexposed, small, noisy or compressed.
    """
    pixels = canvas.pixels
    if rng.random() < 0.25:
        pixels = cv2.cvtColor(cv2.cvtColor(pixels, cv2.COLOR_BGR2GRAY), cv2.COLOR_GRAY2BGR)
    elif rng.random() < 0.4:
        pixels = pixels * rng.uniform(0.8, 1.2, 3).astype(np.float32)
    if rng.random() < 0.3:
        pixels = pixels * np.exp(_noise(rng, 3, 0.5))[..., None]
    if rng.random() < 0.4:
        pixels = pixels * rng.uniform(0.25, 1.35)
    side = int(SIDE * rng.uniform(0.35, 1)) if rng.random() < 0.5 else SIDE
    pixels = cv2.resize(pixels, (side, side), interpolation=cv2.INTER_AREA)
    if rng.random() < 0.4:
        pixels = pixels + rng.uniform(0, 5) * rng.standard_normal((side, side, 1), np.float32)
    image = pixels.clip(0, 255).astype(np.uint8)
    if rng.random() < 0.6:
        _, jpeg = cv2.imencode(".jpg", image, (cv2.IMWRITE_JPEG_QUALITY, int(rng.integers(35, 95))))
        image = cv2.imdecode(jpeg, cv2.IMREAD_COLOR)
    canvas.pixels = cv2.resize(image, (SIDE, SIDE)).astype(np.float32)


COVERS: tuple[Drawing, ...] = (mask, hand, cup, blob)
NO_COVERS: tuple[Drawing, ...] = (beard, under_the_lips, open_mouth, pressed_lips)
EYE_COVERS: tuple[Drawing, ...] = (sunglasses, hand_over_eyes, brim)
NO_EYE_COVERS: tuple[Drawing, ...] = (glasses, over_the_brows)


def _lenses(canvas: Canvas, rng: Generator) -> FloatArray:
    """Return the area of two lenses, from round to nearly square."""
    across, down = canvas.unit * rng.uniform((0.36, 0.22), (0.5, 0.42))
    power, drop = rng.uniform(2, 4), down * rng.uniform(0, 0.35)
    centres = canvas.points[[[33, 133], [263, 362]]].mean(axis=1)
    each = [
        np.abs((_X - x) / across) ** power + np.abs((_Y - y - drop) / down) ** power < 1
        for x, y in centres
    ]
    return np.asarray(each[0] | each[1], np.float32)


def _frame(canvas: Canvas, lenses: FloatArray, rng: Generator) -> None:
    width = int(rng.integers(2, 7))
    rims = cv2.dilate(lenses, np.ones((width, width), np.uint8)) - lenses
    arms = _stroke(canvas.points[127], canvas.points[168], width)
    arms |= _stroke(canvas.points[168], canvas.points[356], width)
    colour = np.full(3, 25.0) if rng.random() < 0.6 else rng.uniform(0, 255, 3)
    canvas.paint(np.maximum(rims, arms * (1 - lenses)), colour)


def _material(canvas: Canvas, rng: Generator) -> FloatArray:
    """Return a plain colour (3,), or a picture of a pattern or of another part of the photo."""
    kind = rng.random()
    if kind < 0.25:
        return _like_skin(canvas, rng)
    if kind < 0.4:
        # The brow, hair and background have real texture and shading, but no mouth.
        side = rng.integers(30, 60)
        left, top = rng.integers(SIDE - side), rng.integers(75 - side)
        patch = np.rot90(canvas.pixels[top : top + side, left : left + side], rng.integers(4))
        return cv2.resize(np.ascontiguousarray(patch), (SIDE, SIDE))
    colour = np.array(_CLOTH[rng.integers(len(_CLOTH))]) if kind < 0.75 else rng.uniform(0, 255, 3)
    colour = colour * rng.uniform(0.6, 1.1)
    if rng.random() < 0.2:
        spots = (_noise(rng, rng.integers(12, 70), 1) > 0.2)[..., None]
        return np.where(spots, rng.uniform(0, 255, 3), colour)
    return colour


def _like_skin(canvas: Canvas, rng: Generator) -> FloatArray:
    return canvas.skin * rng.uniform(0.75, 1.25) * rng.normal(1, 0.03, 3)


def _noise(rng: Generator, cells: int, most: float) -> FloatArray:
    """Return smooth noise over a canvas, with a random spread of up to `most`."""
    coarse = rng.uniform(0, most) * rng.standard_normal((cells, cells), np.float32)
    return cv2.resize(coarse, (SIDE, SIDE), interpolation=cv2.INTER_CUBIC)


def _lip_line(canvas: Canvas) -> FloatArray:
    """Return the row of the upper lip's lower edge in each column, shape (SIDE,)."""
    x, y = canvas.points[_LIP_LINE].T
    return np.interp(_X[0], np.maximum.accumulate(x), y).astype(np.float32)


def _shift_rows(canvas: Canvas, down: FloatArray) -> None:
    rows = (_Y - down).astype(np.float32)
    canvas.pixels = cv2.remap(canvas.pixels, _X, rows, cv2.INTER_LINEAR, None, cv2.BORDER_REPLICATE)


def _widened(points: FloatArray, factor: float) -> FloatArray:
    return points.mean(axis=0) + factor * (points - points.mean(axis=0))


def _polygon(points: FloatArray) -> FloatArray:
    return cv2.fillPoly(np.zeros_like(_X), [points.round().astype(np.int32)], 1)


def _hull(points: FloatArray) -> FloatArray:
    return _polygon(cv2.convexHull(points.astype(np.float32)))


def _ellipse(centre: ArrayLike, radii: ArrayLike) -> FloatArray:
    (x, y), (across, down) = np.array([centre, radii], np.float32)
    return (((_X - x) / across) ** 2 + ((_Y - y) / down) ** 2 < 1).astype(np.float32)


def _stroke(start: FloatArray, end: FloatArray, width: float) -> ImageArray:
    ends = (point.round().astype(int).tolist() for point in (start, end))
    return cv2.line(np.zeros((SIDE, SIDE), np.uint8), *ends, 1, max(1, round(width)))
