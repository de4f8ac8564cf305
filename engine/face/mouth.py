"""Detecting a covered mouth, since the mesh also puts lips on masks, cups and hands.

A logistic model reads what the mesh's network saw at the lips. `learning/covers.py` learns it.
"""

from functools import cache
from pathlib import Path

import numpy as np

from engine.types import BoolArray, FloatArray

MODEL_FILE = Path(__file__).with_name("covers.npz")

_DOUBTFUL = -1.5  # log odds that mean a cover only if this person's are usually far lower
_RISE = 5.0


@cache
def _model() -> tuple[FloatArray, float]:
    with np.load(MODEL_FILE) as arrays:
        return arrays["weights"], float(arrays["bias"])


def cover_odds(lip_features: FloatArray) -> float:
    """Return the log odds that a mouth is covered, from the `lip_features` of its mesh."""
    weights, bias = _model()
    return float(lip_features @ weights) + bias


def is_covered(odds: FloatArray | float, usual: float = 0.0) -> BoolArray:
    """Return whether a mouth is covered, given its log odds and the person's `usual` ones."""
    return np.asarray(odds) > np.clip(usual + _RISE, _DOUBTFUL, 0)
