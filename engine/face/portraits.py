"""Colour pictures of the whole aligned face, for people to look at."""

from collections.abc import Sequence

import cv2
import numpy as np

from engine.face.alignment import Alignment, Window
from engine.face.crops import crop
from engine.types import FloatArray, ImageArray

PORTRAIT_WINDOW = Window(176, 208, 54, 82)
_QUALITY = 85


def take_portrait(image: ImageArray, alignment: Alignment) -> bytes:
    """A JPEG of the face in a BGR frame."""
    window = PORTRAIT_WINDOW
    return _encode(crop(image, alignment.matrix(window), window.width, window.height))


def blend(portraits: Sequence[bytes], weights: FloatArray) -> bytes:
    """The weighted mean of one or more portraits, as a JPEG. The weights need not sum to 1."""
    images = np.array([decode(portrait) for portrait in portraits])
    return _encode(np.average(images, axis=0, weights=weights).round().astype(np.uint8))


def decode(portrait: bytes) -> ImageArray:
    """A portrait as (height, width, 3) BGR."""
    return np.asarray(cv2.imdecode(np.frombuffer(portrait, np.uint8), cv2.IMREAD_COLOR), np.uint8)


def _encode(image: ImageArray) -> bytes:
    return cv2.imencode(".jpg", image, [cv2.IMWRITE_JPEG_QUALITY, _QUALITY])[1].tobytes()
