"""Detecting a covered mouth, since the mesh also puts lips on masks, cups and hands.

A logistic model reads what the mesh's network saw at the lips. `learning/covers.py` learns it.
"""

from functools import cache
from pathlib import Path
from typing import NamedTuple, Self

import numpy as np

from engine.types import FloatArray

MODEL_FILE = Path(__file__).with_name("covers.npz")

_DOUBTFUL = -1.5  # log odds that mean a cover only if this person's are usually far lower
_RISE = 5.0


@cache
def _model() -> tuple[FloatArray, float]:
    with np.load(MODEL_FILE) as arrays:
        return arrays["weights"], float(arrays["bias"])


class Mouth(NamedTuple):
    """The log odds that a mouth is covered."""

    cover: float

    @classmethod
    def measure(cls, lip_features: FloatArray) -> Self:
        """Score the `lip_features` of a mesh."""
        weights, bias = _model()
        return cls(float(lip_features @ weights) + bias)

    @property
    def hidden(self) -> bool:
        """Whether the mouth is covered, judged by this picture alone."""
        return self.cover > 0

    def hides(self, usual: "Mouth") -> bool:
        """Whether the mouth is covered, judged against this person's `usual` one.

        Only a rise counts, so a recording that starts covered does not reject the bare face.
        """
        return self.cover > max(_DOUBTFUL, usual.cover + _RISE)

    def towards(self, other: "Mouth", share: float) -> "Mouth":
        return Mouth(self.cover + share * (other.cover - self.cover))
