"""The eyes' opening in the frames between ticks, where a whole blink can hide.

Each such frame is compared with the tick before it, in a tiny patch around each eye. The Iris
model runs only if both have changed, and the mesh never does.
"""

import math
from array import array
from collections.abc import Sequence

import cv2
import numpy as np

from engine.face.alignment import EXPRESSION_WINDOW
from engine.face.eyelids import Eyelids
from engine.face.faces import FacesInFrame
from engine.face.finder import Detection, Orientation
from engine.face.picture import Picture
from engine.face.weights import FaceWeights
from engine.measures.geometry import eye_opening
from engine.types import FloatArray
from engine.video.frames import Glimpse

Openings = list[tuple[float, float, float]]
"""A list of frames, each as its time in seconds and both eyes' `eye_opening`."""

_CORNERS = ((33, 133), (362, 263))
_EYE_PIXELS = 16  # an eye's width in a patch
_PATCH, _SEARCH = (16, 10), (32, 22)  # the head may move by the difference
_UNCHANGED = 0.94
"""The correlation between an eye's patches above which it has not blinked."""


class LidWatcher:
    """Measures the eyes between ticks. It is stateless, so parts of a file can be read apart."""

    def __init__(self, weights: FaceWeights, orientation: Orientation) -> None:
        self._eyelids, self._orientation = Eyelids(weights.iris), orientation

    def openings(
        self, face: Detection, measured: FacesInFrame, later: Sequence[Glimpse]
    ) -> Openings:
        """Return the openings in the `later` frames, given the face at the tick before them."""
        if not later:
            return []
        picture, mesh, turns = face.picture, face.mesh.points, self._orientation.turns or 0
        eyes = [_EyePatch(picture, mesh[outer, :2], mesh[inner, :2]) for outer, inner in _CORNERS]
        at_tick, found = eye_opening(measured.points)[0], []
        for glimpse in later:
            opening = at_tick
            shift = _shift_if_changed(eyes, np.rot90(glimpse.brightness(), turns))
            if shift is not None:
                now = Picture(np.ascontiguousarray(np.rot90(glimpse.picture(), turns)))
                points, _ = self._eyelids.refine(now, mesh + np.r_[shift, 0], {})
                opening = eye_opening(face.alignment.place(points, EXPRESSION_WINDOW)[None])[0]
            found.append((glimpse.seconds, float(opening[0]), float(opening[1])))
        return found


class BetweenTicks:
    """Gathers one person's `Openings`, at 24 bytes a frame."""

    def __init__(self) -> None:
        self._values = array("d")
        self._tick, self._waiting = -1, Openings()

    def add(self, tick: int, openings: Openings) -> None:
        # Unless the face is still there at the next tick, these may show something else.
        if tick == self._tick + 1:
            self._values.extend(value for frame in self._waiting for value in frame)
        self._tick, self._waiting = tick, openings

    @property
    def openings(self) -> FloatArray:
        """The seconds and both eyes' openings, shape (frames, 3)."""
        return np.array(self._values).reshape(-1, 3)


class _EyePatch:
    """An eye's position and appearance at a tick."""

    def __init__(self, picture: Picture, corner: FloatArray, other: FloatArray) -> None:
        self._centre = (corner + other) / 2
        self._scale = max(math.dist(corner, other), _EYE_PIXELS / 4) / _EYE_PIXELS
        around = self._surroundings(picture.pixels)
        left, top = np.subtract(_SEARCH, _PATCH) // 2
        self._patch = around[top:-top, left:-left]
        self._place = np.array([left, top])

    def match(self, brightness: np.ndarray) -> tuple[float, FloatArray]:
        """Return the best correlation nearby in another frame, and the shift to it."""
        scores = cv2.matchTemplate(
            self._surroundings(brightness), self._patch, cv2.TM_CCOEFF_NORMED
        )
        _, best, _, place = cv2.minMaxLoc(scores)
        return best, (place - self._place) * self._scale

    def _surroundings(self, pixels: np.ndarray) -> np.ndarray:
        """Return `_SEARCH` grey pixels around the eye. The frame's edges are repeated."""
        width, height = (round(side * self._scale) for side in _SEARCH)
        left, top = round(self._centre[0] - width / 2), round(self._centre[1] - height / 2)
        if 0 <= left <= pixels.shape[1] - width and 0 <= top <= pixels.shape[0] - height:
            part = pixels[top : top + height, left : left + width]
        else:
            rows = np.arange(top, top + height).clip(0, pixels.shape[0] - 1)
            columns = np.arange(left, left + width).clip(0, pixels.shape[1] - 1)
            part = pixels[np.ix_(rows, columns)]
        if part.ndim == 3:
            part = cv2.cvtColor(part, cv2.COLOR_BGR2GRAY)
        return cv2.resize(part.astype(np.float32), _SEARCH, interpolation=cv2.INTER_AREA)


def _shift_if_changed(eyes: Sequence[_EyePatch], brightness: np.ndarray) -> FloatArray | None:
    """Return how far the eyes have moved, or None if either still looks as it did."""
    shifts = []
    for eye in eyes:
        likeness, shift = eye.match(brightness)
        if likeness > _UNCHANGED:
            return None
        shifts.append(shift)
    return np.asarray(np.mean(shifts, axis=0))
