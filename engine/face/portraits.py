"""Colour pictures of the whole aligned face, for people to look at."""

from collections.abc import Sequence

import cv2
import numpy as np

from engine.face.alignment import Alignment, Window
from engine.face.picture import Picture
from engine.types import FloatArray, ImageArray

PORTRAIT_WINDOW = Window(176, 208, 54, 82)
_QUALITY = 85
_FEATURES = np.s_[60:170:4, 50:126:4]
_HIGHLIGHT, _MAX_GAIN = 170, 3.0


def take_portrait(picture: Picture, alignment: Alignment) -> bytes:
    """Return a JPEG of the face in a BGR frame, brightened if it is too dim to judge."""
    window = PORTRAIT_WINDOW
    portrait = picture.crop(alignment.matrix(window), window.width, window.height)
    # Judge exposure by the highlights, since the mean depends on skin tone.
    levels = np.sort(np.maximum.reduce(cv2.split(portrait[_FEATURES])), axis=None, kind="stable")
    gain = min(_MAX_GAIN, _HIGHLIGHT / max(1, int(levels[int(0.97 * len(levels))])))
    return encode(np.asarray(cv2.convertScaleAbs(portrait, alpha=gain)) if gain > 1 else portrait)


def blend(portraits: Sequence[bytes], weights: FloatArray) -> bytes:
    """Return the weighted mean of one or more portraits as a JPEG. Weights need not sum to 1."""
    images = np.array([decode(portrait) for portrait in portraits])
    return encode(np.average(images, axis=0, weights=weights).round().astype(np.uint8))


def decode(portrait: bytes) -> ImageArray:
    """Decode a JPEG portrait to (height, width, 3) BGR."""
    return np.asarray(cv2.imdecode(np.frombuffer(portrait, np.uint8), cv2.IMREAD_COLOR), np.uint8)


def encode(image: ImageArray) -> bytes:
    return cv2.imencode(".jpg", image, [cv2.IMWRITE_JPEG_QUALITY, _QUALITY])[1].tobytes()
