"""Blinks: eyes that shut for a moment, unlike eyes that an expression narrows and holds."""

import numpy as np
from scipy.ndimage import binary_dilation, median_filter

from engine.calibration import Calibration
from engine.features.geometry import eye_opening
from engine.features.space import chunks
from engine.types import BoolArray, FloatArray

WINDOW = 9
"""Ticks. A closure that lasts over half of this is held, and so is no blink."""


def find_blinks(calibration: Calibration) -> BoolArray:
    """Which frames are caught in a blink."""
    parts = chunks(np.arange(len(calibration)))
    opening = np.concatenate([eye_opening(calibration.faces(some).points) for some in parts])
    return np.concatenate([_blinks(opening[frames]) for _, frames in calibration.spans()])


def _blinks(opening: FloatArray) -> BoolArray:
    usual = median_filter(opening, WINDOW, mode="mirror")
    shut = opening < 0.7 * usual
    return shut | (binary_dilation(shut) & (opening < 0.88 * usual))
