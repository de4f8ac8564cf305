"""Blinks: eyes that shut for a moment, unlike eyes that an expression narrows and holds."""

from scipy.ndimage import binary_dilation, median_filter

from engine.face.faces import Faces
from engine.features.geometry import eye_opening
from engine.types import BoolArray

WINDOW = 9
"""Ticks. A closure that lasts over half of this is held, and so is no blink."""


def find_blinks(faces: Faces) -> BoolArray:
    """Which of a recording's faces, in order of time, are caught in a blink."""
    opening = eye_opening(faces.points)
    usual = median_filter(opening, WINDOW, mode="mirror")
    shut = opening < 0.7 * usual
    return shut | (binary_dilation(shut) & (opening < 0.88 * usual))
