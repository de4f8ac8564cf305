"""Novelty detection: whether a face is far from every frame that the model was trained on."""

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
"""Limits the stored frames × features, which matters when the features are raw pixels."""
AUGMENTED = 120
QUANTILE = 0.9
"""The threshold is a multiple of this quantile of the augmented frames' distances."""
MARGIN = 1.35
"""The space was fitted to the calibration, so new faces lie further off than augmented ones."""


@dataclass(frozen=True)
class Familiarity:
    """Calibration frames, (n, features), and the largest familiar distance to the nearest one."""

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
    """Set the threshold from the distances of augmented frames to the other repetitions."""
    vectors, labels, groups = examples.features.vectors, examples.labels, examples.groups
    rng = np.random.default_rng(seed)
    kept = spread(np.arange(len(vectors)), MAX_VALUES // vectors.shape[1])
    known = vectors[kept].astype(np.float64)
    sampled = np.resize(rng.permutation(len(vectors)), AUGMENTED)
    augmented = space.transform(augment(examples.faces.take(sampled), rng)).astype(np.float64)

    repeats = np.array([len(np.unique(groups[labels == label])) for label in np.unique(labels)])
    same_group = (groups[sampled, None] == groups[kept]) & (repeats[labels[sampled], None] > 1)
    distances = np.sqrt(
        np.where(same_group, np.inf, squared_distances(augmented, known)).min(axis=1)
    )
    # Few repetitions underestimate the variation between them, so widen the margin.
    margin = MARGIN * (1 + 1 / np.median(repeats))
    return Familiarity(known, float(margin * np.quantile(distances, QUANTILE, method="lower")))
