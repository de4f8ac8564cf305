"""Detecting a covered mouth or covered eyes, since the mesh also puts them on masks and hands.

A logistic model reads what the mesh's network saw at each. `learning/covers.py` learns both.
"""

from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np

from engine.face.mesh import Mesh
from engine.types import BoolArray, FloatArray, IntArray


class FacePart(NamedTuple):
    """A part that may be covered: pairs of mesh points that it lies between, and its model."""

    places: IntArray
    model_file: Path


MOUTH = FacePart(
    np.array([(61, 61), (291, 291), (0, 0), (17, 17), (13, 14)]),  # corners, top, bottom, opening
    Path(__file__).with_name("covers.npz"),
)
EYES = FacePart(
    np.array([(159, 145), (386, 374), (230, 230), (450, 450)]),  # each eye, and under it
    Path(__file__).with_name("eye_covers.npz"),
)

_DOUBTFUL = -1.5  # log odds that mean a cover only if this person's are usually far lower
_RISE = 5.0
_STEADY_SECONDS = 1.0


@cache
def _model(file: Path) -> tuple[FloatArray, float]:
    with np.load(file) as arrays:
        return arrays["weights"], float(arrays["bias"])


def cover_odds(mesh: Mesh, part: FacePart) -> float:
    """Return the log odds that a part of a face is covered."""
    weights, bias = _model(part.model_file)
    return float(mesh.features_at(part.places) @ weights) + bias


def steadied(seconds: FloatArray, seen: BoolArray) -> BoolArray:
    """Return the majority's verdict in the second around each face.

    A blink then cannot pass for a cover, nor a glint on sunglasses for an eye.
    """
    first = np.searchsorted(seconds, seconds - _STEADY_SECONDS / 2)
    end = np.searchsorted(seconds, seconds + _STEADY_SECONDS / 2, "right")
    counts = np.r_[0, np.cumsum(seen)]
    return np.asarray(2 * (counts[end] - counts[first]) >= end - first)


def is_covered(odds: FloatArray | float, usual: float = 0.0) -> BoolArray:
    """Return whether a mouth is covered, given its log odds and the person's `usual` ones."""
    return np.asarray(odds) > np.clip(usual + _RISE, _DOUBTFUL, 0)
