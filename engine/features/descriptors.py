"""From aligned faces to long rows of numbers, before anything is learnt about the person."""

from collections.abc import Callable

import numpy as np

from engine.face.faces import Faces
from engine.features.geometry import frontal_shape
from engine.features.gradients import gradient_histograms
from engine.types import FloatArray

SHAPE_WEIGHT = 30.0
"""Brings the mesh's movements, in face widths, to the scale of the histograms'."""


def brightness(faces: Faces) -> FloatArray:
    """The papers' input: every pixel, 0 to 1."""
    count, height, width = faces.images.shape
    return faces.images.reshape(count, height * width) / np.float32(255)


def edges_and_shape(faces: Faces) -> FloatArray:
    """Gradient histograms, which see creases and teeth, beside the mesh, which ignores light."""
    return np.hstack(
        [gradient_histograms(faces.images), SHAPE_WEIGHT * frontal_shape(faces.points)]
    )


DESCRIPTORS: dict[str, Callable[[Faces], FloatArray]] = {
    "brightness": brightness,
    "guided": edges_and_shape,
}
