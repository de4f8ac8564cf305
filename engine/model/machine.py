"""The conformal SVM as a recogniser."""

from dataclasses import dataclass
from typing import Self

from scipy.special import softmax

from engine.presets import Preset
from engine.svm import ConformalSVC
from engine.types import Arrays, FloatArray, IntArray

SHARPNESS = 2.0
"""Scales decision values before the softmax: a frame on the margins of seven labels scores 0.9."""


@dataclass(frozen=True)
class Machine:
    classifier: ConformalSVC

    def scores(self, features: FloatArray) -> FloatArray:
        """The softmax of the decision values, (n, labels). These are not probabilities."""
        return softmax(SHARPNESS * self.classifier.class_values(features), axis=1)

    def to_arrays(self) -> Arrays:
        return self.classifier.to_arrays()

    @classmethod
    def from_arrays(cls, arrays: Arrays) -> Self:
        return cls(ConformalSVC.from_arrays(arrays))


def train_machine(
    features: FloatArray, labels: IntArray, groups: IntArray, preset: Preset, seed: int
) -> Machine:
    """Train on (n, features). Frames that share a group are held out together to choose τ."""
    classifier = ConformalSVC(C=preset.svm_c, n_components=preset.svm_components, random_state=seed)
    return Machine(classifier.fit(features, labels, groups=groups))
