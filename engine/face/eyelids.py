"""The eyes' outlines and irises, from the Iris model, since the mesh alone never closes them."""

import math
from pathlib import Path

import cv2
import numpy as np

from engine.face.network import load_network, network_input
from engine.face.picture import Picture, Region, transform
from engine.types import FloatArray, ImageArray

_SIZE = 64
_MARGIN = 2.3
# In the Iris model's order: the lower lid from the outer corner to the inner, then the upper lid.
RIGHT_EYE = [33, 7, 163, 144, 145, 153, 154, 155, 133, 246, 161, 160, 159, 158, 157, 173]
LEFT_EYE = [263, 249, 390, 373, 374, 380, 381, 382, 362, 466, 388, 387, 386, 385, 384, 398]
_EYES = ((RIGHT_EYE, 33, 133, False), (LEFT_EYE, 362, 263, True))  # with corners, and if mirrored

_LIDS, _THUMBNAIL = np.s_[20:44, 14:50], (12, 8)
_ACROSS = np.gradient(np.eye(_THUMBNAIL[0]), axis=1)
_DOWN = np.gradient(np.eye(_THUMBNAIL[1]), axis=0)
_UNCHANGED = 0.99
"""The correlation from which an eye counts as unchanged. Lids then move 2 to 4% of the opening."""
_SHIFT_SCALE = 2.25
"""Outline pixels per thumbnail pixel of shift. It is under 3, as part of a shift is gaze."""
_SHIFT_SCALES = np.array([[_SHIFT_SCALE]] * len(LEFT_EYE) + [[4.0]])  # the iris moves further


class _Eye:
    """An eye's outline and iris centre, (17, 2) in its window, and its thumbnail at the time."""

    def __init__(self, outline: FloatArray, thumbnail: FloatArray) -> None:
        self._outline, self._thumbnail = outline, thumbnail
        self._slopes = np.stack([thumbnail @ _ACROSS, _DOWN @ thumbnail], axis=2).reshape(-1, 2)
        self._solver = cv2.invert(self._slopes, flags=cv2.DECOMP_SVD)[1]

    def outline_in(self, thumbnail: FloatArray) -> FloatArray | None:
        """Return the outline shifted to fit a new thumbnail, or None if no shift explains it."""
        change = (thumbnail - self._thumbnail).ravel()
        shift = self._solver @ change
        rest = change - self._slopes @ shift
        return self._outline - _SHIFT_SCALES * shift if 1 - rest @ rest / 2 >= _UNCHANGED else None


EyeCache = dict[bool, _Eye]
"""The last outline of each eye. Start a recording with an empty dictionary."""


class Eyelids:
    def __init__(self, path: Path) -> None:
        self._network = load_network(path, ("output_eyes_contours_and_brows", "output_iris"))

    def refine(
        self, picture: Picture, mesh: FloatArray, cache: EyeCache
    ) -> tuple[FloatArray, FloatArray]:
        """Return the (468, 3) mesh with both eyes refitted, and the (2, 3) irises, left to right.

        Two eyes cost more than the mesh, so an unchanged eye reuses its outline from `cache`.
        """
        points, irises = mesh.copy(), []
        for numbers, start, end, mirrored in _EYES:
            matrix = _region_between(mesh[start], mesh[end]).matrix(_SIZE, mirrored=mirrored)
            window = picture.crop(matrix, _SIZE, _SIZE)
            thumbnail = _thumbnail(window)
            outline = cache[mirrored].outline_in(thumbnail) if mirrored in cache else None
            if outline is None:
                contours, iris = self._network(network_input(window))
                centre = iris.reshape(-1, 3).mean(axis=0)
                outline = np.vstack([contours.reshape(-1, 3)[: len(numbers)], centre])[:, :2]
                cache[mirrored] = _Eye(outline, thumbnail)
            points[numbers, :2] = transform(matrix, outline[:-1])
            irises.append([*transform(matrix, outline[-1]), mesh[start, 2]])
        return points, np.array(irises)


def _region_between(start: FloatArray, end: FloatArray) -> Region:
    (x, y, _), (across, down, _) = start.tolist(), (end - start).tolist()
    side = _MARGIN * max(math.hypot(across, down), 1.0)
    return Region(x + across / 2, y + down / 2, side, math.atan2(down, across))


def _thumbnail(window: ImageArray) -> FloatArray:
    """Return a small grey picture of the lids, with mean 0 and norm 1 to cancel the lighting."""
    grey = cv2.cvtColor(window[_LIDS], cv2.COLOR_BGR2GRAY)
    small = cv2.resize(grey, _THUMBNAIL, interpolation=cv2.INTER_AREA)
    centred = small - cv2.mean(small)[0]
    return np.asarray(centred / (np.linalg.norm(centred) + 1e-3))
