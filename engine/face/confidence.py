"""How far a face's measures can be trusted.

It is a product of four ramps, each from a value at which a face is useless to one that is ample.
It orders faces, and is no probability.
"""

import math

import cv2
import numpy as np

from engine.face.alignment import Alignment
from engine.types import ImageArray

_WIDTH = (15, 100)  # pixels; a wider face is scaled down when it is aligned
_TURN = (80, 15)  # degrees from the camera
_SHARPNESS = (0.15, 0.33)  # about 0.42 in a photograph, and 0.19 when no feature is left
_LOGIT = (-3, 11)  # the mesh's; it saturates early, since higher values favour light skin


def confidence(image: ImageArray, alignment: Alignment, logit: float) -> float:
    """Rate a face from 0 to 1, given its grey aligned image and the mesh's face logit."""
    size, angle = _ramp(alignment.width, *_WIDTH), _ramp(math.hypot(*alignment.pose[:2]), *_TURN)
    return size * angle * _ramp(_sharpness(image), *_SHARPNESS) * _ramp(logit, *_LOGIT)


def _sharpness(image: ImageArray) -> float:
    """Return fine detail over coarse detail, a ratio in which light and skin tone cancel."""
    levels = image.astype(np.float32)
    fine, middle, coarse = (cv2.blur(levels, (side, side))[10:-10, 12:-12] for side in (3, 5, 11))
    return cv2.norm(fine, middle) / max(cv2.norm(middle, coarse), 1e-3)


def _ramp(value: float, useless: float, ample: float) -> float:
    return min(max((value - useless) / (ample - useless), 0.0), 1.0)
