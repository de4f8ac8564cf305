"""Scenes of several drawn people, with known answers."""

import functools

import cv2
import numpy as np

from femap.drawing import draw_face
from femap.drawing.head import BACKDROP

still = functools.cache(draw_face)


def scene(*placed, size=(640, 300)):
    """Each of `placed` is (person, x of the face's centre, zoom, expression); the last may go."""
    picture = np.full((size[1], size[0], 3), BACKDROP[::-1], np.uint8)
    for person, x, zoom, *expression in placed:
        bust = still(*expression or ["neutral"], person)[:, 75:-75]
        bust = cv2.resize(bust, None, fx=zoom, fy=zoom, interpolation=cv2.INTER_AREA)
        left = x - bust.shape[1] // 2
        area = picture[-len(bust) :, left : left + bust.shape[1]]
        np.copyto(area, bust, where=(bust != BACKDROP[::-1]).any(axis=2, keepdims=True))
    return picture


def where(faces, width=640):
    """The x of a one-frame `Faces` to the nearest 20 pixels, or None."""
    return faces and round(faces.frame_points[0, :, 0].mean() * width / 20) * 20
