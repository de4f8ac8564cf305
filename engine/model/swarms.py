"""The guided swarms as a recogniser."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.spatial.distance import cdist

from engine.archive import nest, part
from engine.features.pca import group_means, scatter, whitening
from engine.model.features import Features
from engine.presets import Preset
from engine.swarm import Flight, GuidedPSO
from engine.types import Arrays, FloatArray, IntArray

SHRINKAGE = 0.1
JITTER = 0.2
"""The tracker's own error in pixels, which is all the noise there is to know of in a few stills."""
SHARPNESS = 4
"""The power of the distance by which a swarm's score falls."""


@dataclass(frozen=True)
class SwarmRecogniser:
    """The swarms, and how they are flown.

    Attributes:
        axes: (28, 28) takes the tracked points to the space that the swarms fly in.
        memory: whether they fly on from frame to frame.
    """

    classifier: GuidedPSO
    axes: FloatArray
    memory: bool

    def scores(self, features: Features, flight: Flight | None) -> FloatArray:
        """(n, labels), falling with each swarm's distance to its target."""
        distances = self.classifier.distances(features.points @ self.axes, flight)
        nearness = (distances + 1e-6) ** -SHARPNESS
        return nearness / nearness.sum(axis=1, keepdims=True)

    def nearest_targets(self, features: Features) -> IntArray:
        """The labels that the points give with no swarm at all."""
        return cdist(features.points @ self.axes, self.classifier.targets_).argmin(axis=1)

    def to_arrays(self) -> Arrays:
        return {
            "axes": self.axes,
            "memory": np.array(self.memory),
            **nest("classifier", self.classifier.to_arrays()),
        }

    @classmethod
    def from_arrays(cls, arrays: Arrays) -> Self:
        return cls(
            GuidedPSO.from_arrays(part("classifier", arrays)),
            arrays["axes"],
            bool(arrays["memory"]),
        )


def train_swarms(
    points: FloatArray, labels: IntArray, preset: Preset, seed: int
) -> SwarmRecogniser:
    """Train on (n, 28) coordinates of the tracked points."""
    axes: FloatArray = np.eye(points.shape[1])
    if preset.swarm_points == "whitened":
        means = group_means(points, labels)
        axes = whitening(scatter(points - means[labels]) + JITTER**2 * axes, SHRINKAGE)
    classifier = GuidedPSO(random_state=seed)
    return SwarmRecogniser(classifier.fit(points @ axes, labels), axes, preset.swarm_memory)
