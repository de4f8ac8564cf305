"""How far a face's measures can be trusted."""

import math

import numpy as np

from engine.face.alignment import Alignment
from engine.types import ImageArray

_WIDTH = (15, 100)  # pixels; a wider face is scaled down when it is aligned
_TURN = (80, 15)  # degrees from the camera
_LOGIT = (-5, 15)


def confidence(image: ImageArray, alignment: Alignment, logit: float) -> float:
    """Rate a face from 0 to 1, given its grey aligned image and the mesh's face logit."""
    turn = math.hypot(*alignment.pose[:2])
    return _ramp(alignment.width, *_WIDTH) * _ramp(turn, *_TURN) * _ramp(logit, *_LOGIT)


def _ramp(value: float, useless: float, ample: float) -> float:
    return float(np.clip((value - useless) / (ample - useless), 0, 1))
