"""The conformal SVM as a recogniser."""

from dataclasses import dataclass
from typing import Literal, Self

import numpy as np
from scipy.special import softmax

from engine.model.examples import Examples
from engine.model.features import Features
from engine.presets import Preset
from engine.svm import ConformalSVC
from engine.types import Arrays, FloatArray

SHARPNESS = 2.0
"""Scales decision values before the softmax: a frame on the margins of seven labels scores 0.9."""


@dataclass(frozen=True)
class SVMRecogniser:
    classifier: ConformalSVC

    def scores(self, features: Features) -> FloatArray:
        """The softmax of the decision values, (n, labels). These are not probabilities."""
        return softmax(SHARPNESS * self.classifier.class_values(features.vectors), axis=1)

    def to_arrays(self) -> Arrays:
        return self.classifier.to_arrays()

    @classmethod
    def from_arrays(cls, arrays: Arrays) -> Self:
        return cls(ConformalSVC.from_arrays(arrays))


def train_svm(
    examples: Examples, preset: Preset, seed: int, tau: Literal["auto"] | float | None = "auto"
) -> SVMRecogniser:
    # A soft margin follows each label's bulk, which carries over better than its odd frames do.
    # It is only as soft as still lets the rarest label outweigh the others on its own ground.
    frames = np.bincount(examples.labels).min() if preset.svm_c_per == "label" else 1
    classifier = ConformalSVC(
        tau, C=preset.svm_c / frames, n_components=preset.svm_components, random_state=seed
    )
    return SVMRecogniser(
        classifier.fit(examples.features.vectors, examples.labels, examples.groups)
    )
