"""Whether a face resembles anything in calibration."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from engine.svm.machines import squared_distances
from engine.types import Arrays, BoolArray, FloatArray, IntArray

MARGIN = 1.5


@dataclass(frozen=True)
class Familiarity:
    """Calibration frames, (n, features), and how far from them all a familiar face may lie."""

    known: FloatArray
    reach: float

    def is_unfamiliar(self, features: FloatArray) -> BoolArray:
        return squared_distances(features, self.known).min(axis=1) > self.reach**2

    def to_arrays(self) -> Arrays:
        return {"known": self.known, "reach": np.array(self.reach)}

    @classmethod
    def from_arrays(cls, arrays: Arrays) -> Self:
        return cls(arrays["known"], float(arrays["reach"]))


def train_familiarity(features: FloatArray, groups: IntArray) -> Familiarity:
    """The reach comes from how far frames lie from those of other groups."""
    distances = np.sqrt(squared_distances(features, features))
    distances[groups[:, None] == groups] = np.inf
    return Familiarity(features[::4], MARGIN * float(np.quantile(distances.min(axis=1), 0.95)))
