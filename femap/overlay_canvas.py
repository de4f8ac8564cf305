"""Drawing one frame of an overlay video: the picture with its faces, and the tracks below it."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from engine.runs import runs_of
from engine.types import FloatArray, ImageArray, IntArray
from femap.columns import Column
from femap.labels import ink_on
from femap.lettering import Colour, shortened, width_of, write

NOTICE = "This video shows a face. Share it only with the person's consent."
MIN_SIDE, MAX_SIZE = 640, (1920, 1080)
WINDOW = 10
"""Seconds that the tracks show at once."""

_PAPER, _LANE, _RULE = (28, 23, 21), (52, 44, 40), (105, 96, 90)
_INK, _QUIET, _LINE, _GAZE = (255, 255, 255), (200, 192, 186), (233, 180, 86), (255, 224, 86)
_SHIFT = 4  # bits, so that lines are placed to a sixteenth of a pixel and do not jitter
_DOT = np.array([(-0.5, 0), (0.5, 0)])  # a dot is a short line, so that one call draws them all
_LEAST_SPAN = 0.3  # of a column's usual range, as in the app; with less, noise would look large
_MIN_DOTTED = 150  # pixels across a face, below which the mesh's points would hide it


class Caption(NamedTuple):
    """The text shown for a face in a frame, and its colour as in CSS."""

    text: str
    colour: str


class DrawnFace(NamedTuple):
    """A face's points (468, 2), outlines and lines of sight, in shares of the picture."""

    points: FloatArray
    outlines: Sequence[FloatArray]
    gaze: FloatArray
    caption: Caption | None


@dataclass(frozen=True)
class Lane:
    """A track, with a value for each frame: a number, or an index into `captions` if it has any."""

    title: str
    column: Column
    values: FloatArray
    captions: Sequence[Caption] = ()

    def caption_at(self, frame: int) -> Caption | None:
        value = self.values[frame]
        return None if np.isnan(value) else self.captions[int(value)]


class OverlayCanvas:
    """Lays out the frames of one video.

    Attributes:
        size: their width and height, which are even.
    """

    def __init__(self, source: tuple[int, int], seconds: FloatArray, lanes: Sequence[Lane]) -> None:
        scale = min(max(1, MIN_SIDE / max(source)), *np.divide(MAX_SIZE, source))
        width, self._height = (2 * max(1, round(side * scale / 2)) for side in source)
        width = max(width, MIN_SIDE)
        self._seconds, self._lanes = seconds, lanes
        self._spans = [_span(lane) for lane in lanes]
        # All other lengths are multiples of a letter's height.
        self._em = em = round(12 * (width / MIN_SIDE) ** 0.6)
        self._row, self._left, self._right = round(2.6 * em), 19 * em, width - em
        self._axis = self._height + em // 2 + self._row * len(lanes)
        self.size = width, 2 * math.ceil((self._axis + 3.6 * em) / 2)
        self._blank = self._still_parts()

    def draw(
        self, frame: int, picture: ImageArray | None, faces: Sequence[DrawnFace], note: str
    ) -> ImageArray:
        """Return a frame in BGR. The `note` says why it has no picture or no face."""
        image = self._blank.copy()
        screen = image[: self._height]
        if picture is not None:
            corner, size = _fit(picture, screen)
            for face in faces:
                self._draw_face(screen, face, corner, size)
        if note:
            self._draw_tag(screen, Caption(note, "#e4e2dc"), 0, 0)
        self._draw_tracks(image, frame)
        return image

    def _still_parts(self) -> ImageArray:
        image, em = np.full((*self.size[::-1], 3), _PAPER, np.uint8), self._em
        for number, lane in enumerate(self._lanes):
            top, bottom = self._rows_of(number)
            image[top:bottom, self._left : self._right] = _LANE
            room = self._left - 2 * em if lane.captions else 14 * em
            middle = top + em * 6 // 10 if lane.captions else (top + bottom) // 2
            write(image, shortened(lane.title, em, room), em, middle, em, _QUIET)
            if not lane.captions:
                image[round(self._y(number, np.zeros(1))[0]), self._left : self._right] = _RULE
        write(image, NOTICE, em, self.size[1] - em, em, _INK)
        return image

    def _rows_of(self, number: int) -> tuple[int, int]:
        top = self._height + self._em // 2 + number * self._row
        return top, top + self._row - self._em // 4

    def _y(self, number: int, values: FloatArray) -> FloatArray:
        (top, bottom), (low, high) = self._rows_of(number), self._spans[number]
        return np.asarray(bottom - 2 - (values - low) / (high - low) * (bottom - top - 4))

    def _draw_face(
        self, screen: ImageArray, face: DrawnFace, corner: IntArray, size: IntArray
    ) -> None:
        def placed(shares: FloatArray) -> FloatArray:
            return np.asarray(corner + shares * size - 0.5)  # OpenCV counts from a pixel's centre

        points = placed(face.points)
        (left, top), (right, bottom) = points.min(axis=0), points.max(axis=0)
        weight = max(1, round((right - left) / 250))
        if right - left >= _MIN_DOTTED:
            _lines(screen, list(points[:, None] + _DOT), _QUIET, weight)
        outlines, gaze = list(map(placed, face.outlines)), list(placed(face.gaze))
        for lines, colour, width in ((outlines, _INK, weight), (gaze, _GAZE, weight + 1)):
            _lines(screen, lines, _RULE, width + 1)  # keeps them visible on a pale face
            _lines(screen, lines, colour, width)
        if face.caption:
            above = round(top) - 3 * self._em
            y = above if above >= 0 else round(bottom) + self._em
            self._draw_tag(screen, face.caption, round((left + right) / 2), y)

    def _draw_tag(self, screen: ImageArray, caption: Caption, centre: int, top: int) -> None:
        size, (height, width) = self._em * 4 // 3, screen.shape[:2]
        text = shortened(caption.text, size, width - size)
        across, down = width_of(text, size) + size, size * 8 // 5
        left = max(0, min(centre - across // 2, width - across))
        top = max(0, min(top, height - down))
        screen[top : top + down, left : left + across] = _bgr(caption.colour)
        write(screen, text, left + size // 2, top + down // 2, size, _bgr(ink_on(caption.colour)))

    def _draw_tracks(self, image: ImageArray, frame: int) -> None:
        seconds, em = self._seconds, self._em
        now, length = float(seconds[frame]), min(WINDOW, max(float(seconds[-1]), 1))
        start = max(0, min(now - length / 2, seconds[-1] - length))

        def x_of(times: Any) -> FloatArray:
            return np.asarray(
                self._left + (times - start) / length * (self._right - self._left - 1)
            )

        shown = slice(
            np.searchsorted(seconds, start), np.searchsorted(seconds, start + length, "right")
        )
        x = x_of(seconds[shown])
        for number, lane in enumerate(self._lanes):
            if lane.captions:
                self._draw_labels(image, number, x, lane.values[shown], lane.caption_at(frame))
            else:
                self._draw_numbers(image, number, x, lane.values[shown], lane.values[frame])
        step = 1 if length < WINDOW / 2 else 2
        for second in range(step * math.ceil(start / step), math.floor(start + length) + 1, step):
            at, text = round(float(x_of(second))), f"{second} s"
            image[self._axis - em // 4 : self._axis + em // 5, at] = _QUIET
            left = min(at - width_of(text, em) // 2, self.size[0] - width_of(text, em))
            write(image, text, left, self._axis + em * 9 // 10, em, _QUIET)
        cursor = round(float(x_of(now)))
        image[self._height + em // 2 : self._axis, cursor : cursor + max(1, em // 9)] = _INK
        write(image, f"time_s {now:.3f}", em, self._axis + em * 9 // 10, em, _INK)

    def _draw_labels(
        self, image: ImageArray, number: int, x: FloatArray, codes: FloatArray, now: Caption | None
    ) -> None:
        (top, bottom), em = self._rows_of(number), self._em
        edges, codes = np.r_[x.round(), self._right].astype(int), np.nan_to_num(codes, nan=-1)
        starts = np.flatnonzero(np.diff(codes, prepend=-2))
        for first, end in zip(starts, np.r_[starts, len(codes)][1:], strict=True):
            if codes[first] >= 0:
                text, colour = self._lanes[number].captions[int(codes[first])]
                stretch = image[top:bottom, edges[first] : edges[end]]
                stretch[:] = _bgr(colour)
                if width_of(text, em) + em // 2 <= stretch.shape[1]:
                    write(stretch, text, em // 4, len(stretch) // 2, em, _bgr(ink_on(colour)))
        text = shortened(now.text, em, self._left - 2 * em) if now else "–"
        write(image, text, em, bottom - em * 6 // 10, em, _INK)

    def _draw_numbers(
        self, image: ImageArray, number: int, x: FloatArray, values: FloatArray, now: float
    ) -> None:
        (top, bottom), em, column = self._rows_of(number), self._em, self._lanes[number].column
        points = np.column_stack([x, self._y(number, values)])
        runs = runs_of(np.flatnonzero(np.isfinite(values)))
        _lines(image, [points[np.r_[a, a:b]] for a, b in runs], _LINE, max(1, em // 10))
        # Round to about a hundredth of the column's span, as the app does.
        digits = 2 - round(math.log10(column.span[1] - column.span[0]))
        digits = 0 if column.type == "integer" else max(0, digits)
        text = "–" if np.isnan(now) else f"{now:z.{digits}f}{'°' * (column.unit == 'degrees')}"
        write(image, text, self._left - em // 2 - width_of(text, em), (top + bottom) // 2, em, _INK)


def _span(lane: Lane) -> tuple[float, float]:
    """Return the range from zero to the lane's extremes."""
    known, (low, high) = lane.values[np.isfinite(lane.values)], lane.column.span
    low, high = _LEAST_SPAN * min(low, 0), _LEAST_SPAN * high
    return float(known.min(initial=low)), float(known.max(initial=high))


def _fit(picture: ImageArray, screen: ImageArray) -> tuple[IntArray, IntArray]:
    """Put the picture in the middle of the screen, and return its corner and size there."""
    room, own = np.array(screen.shape[1::-1]), np.array(picture.shape[1::-1])
    size = np.maximum((own * (room / own).min()).round(), 1).astype(int)
    (left, top), (width, height) = (room - size) // 2, size.tolist()
    method = cv2.INTER_AREA if width < own[0] else cv2.INTER_CUBIC
    screen[top : top + height, left : left + width] = cv2.resize(
        picture, (width, height), interpolation=method
    )
    return np.array([left, top]), size


def _lines(image: ImageArray, lines: Sequence[NDArray[Any]], colour: Colour, width: int) -> None:
    fixed = [np.round(line * 2**_SHIFT).astype(np.int32) for line in lines]
    cv2.polylines(image, fixed, False, colour, width, cv2.LINE_AA, _SHIFT)


def _bgr(colour: str) -> Colour:
    red, green, blue = bytes.fromhex(colour[1:])
    return blue, green, red
