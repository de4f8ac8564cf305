"""Whether a face resembles anything that the model was taught."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from engine.features.augmentation import augment
from engine.features.sampling import spread
from engine.features.space import FeatureSpace
from engine.model.examples import Examples
from engine.svm.one_vs_rest import squared_distances
from engine.types import Arrays, BoolArray, FloatArray

MAX_VALUES = 500_000
"""Bounds the frames kept when each is a whole picture."""
TRIALS = 120
USUAL = 0.9
"""The quantile of the trials' distances that the reach is a multiple of."""
MARGIN = 1.35
"""The space was fitted to the calibration, so new faces lie further off than any trial."""


@dataclass(frozen=True)
class Familiarity:
    """Calibration frames, (n, features), and how far from them all a familiar face may lie."""

    known: FloatArray
    reach: float

    def is_unfamiliar(self, features: FloatArray) -> BoolArray:
        return squared_distances(features, self.known).min(axis=1) > self.reach**2

    def to_arrays(self) -> Arrays:
        return {"known": self.known.astype(np.float32), "reach": np.array(self.reach)}

    @classmethod
    def from_arrays(cls, arrays: Arrays) -> Self:
        return cls(arrays["known"].astype(np.float64), float(arrays["reach"]))


def train_familiarity(examples: Examples, space: FeatureSpace, seed: int) -> Familiarity:
    """Set the reach by trials: how far a disturbed frame lies from all other repetitions."""
    vectors, labels, groups = examples.features.vectors, examples.labels, examples.groups
    rng = np.random.default_rng(seed)
    kept = spread(np.arange(len(vectors)), MAX_VALUES // vectors.shape[1])
    known = vectors[kept].astype(np.float64)
    tried = np.resize(rng.permutation(len(vectors)), TRIALS)
    trials = space.transform(augment(examples.faces.take(tried), rng)).astype(np.float64)

    repeats = np.array([len(np.unique(groups[labels == label])) for label in np.unique(labels)])
    hidden = (groups[tried, None] == groups[kept]) & (repeats[labels[tried], None] > 1)
    distances = np.sqrt(np.where(hidden, np.inf, squared_distances(trials, known)).min(axis=1))
    # The fewer the repetitions, the less they show of how the next one may differ.
    margin = MARGIN * (1 + 1 / np.median(repeats))
    return Familiarity(known, float(margin * np.quantile(distances, USUAL, method="lower")))
