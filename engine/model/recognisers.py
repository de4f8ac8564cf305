"""The SVM and the swarms as recognisers, and all the trained parts of one subject's model."""

from dataclasses import dataclass
from typing import Literal, Self

import numpy as np
from scipy.spatial.distance import cdist
from scipy.special import softmax

from engine.archive import nest, part
from engine.features.pca import group_means, scatter, whitening
from engine.features.space import FeatureSpace
from engine.model.examples import Examples
from engine.model.familiarity import Familiarity
from engine.model.features import Features
from engine.model.femap import FEMap
from engine.model.intensity import Intensity
from engine.presets import Preset
from engine.svm import ConformalSVC
from engine.swarm import Flight, GuidedPSO
from engine.types import Arrays, FloatArray, IntArray

SVM_SHARPNESS = 2.0
"""Scales decision values before the softmax: a frame on the margins of seven labels scores 0.9."""

SHRINKAGE = 0.1
JITTER = 0.2
"""The landmarks' error in pixels: a floor for the noise, which a few stills cannot estimate."""
SWARM_SHARPNESS = 4
"""The power of the distance by which a swarm's score falls."""


@dataclass(frozen=True)
class SVMRecogniser:
    classifier: ConformalSVC

    def scores(self, features: Features) -> FloatArray:
        """The softmax of the decision values, (n, labels). These are not probabilities."""
        return softmax(SVM_SHARPNESS * self.classifier.class_values(features.vectors), axis=1)

    def to_arrays(self) -> Arrays:
        return self.classifier.to_arrays()

    @classmethod
    def from_arrays(cls, arrays: Arrays) -> Self:
        return cls(ConformalSVC.from_arrays(arrays))


def train_svm(
    examples: Examples, preset: Preset, seed: int, tau: Literal["auto"] | float | None = "auto"
) -> SVMRecogniser:
    # A soft margin ignores outlying frames, so it generalises better. C is scaled by the rarest
    # label's frames, so that this label is not outweighed by the others.
    frames = np.bincount(examples.labels).min() if preset.svm_c_per == "label" else 1
    classifier = ConformalSVC(
        tau, C=preset.svm_c / frames, n_components=preset.svm_components, random_state=seed
    )
    return SVMRecogniser(
        classifier.fit(examples.features.vectors, examples.labels, examples.groups)
    )


@dataclass(frozen=True)
class SwarmRecogniser:
    """The guided swarms on the tracked points.

    Attributes:
        axes: (28, 28) the linear map from the tracked points to the swarms' space.
        memory: whether the particles keep their state from frame to frame.
    """

    classifier: GuidedPSO
    axes: FloatArray
    memory: bool

    def scores(self, features: Features, flight: Flight | None) -> FloatArray:
        """(n, labels), falling with each swarm's distance to its target."""
        distances = self.classifier.distances(features.points @ self.axes, flight)
        nearness = (distances + 1e-6) ** -SWARM_SHARPNESS
        return nearness / nearness.sum(axis=1, keepdims=True)

    def nearest_targets(self, features: Features) -> IntArray:
        """The baseline without a swarm: the label of the nearest target."""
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


@dataclass(frozen=True)
class Recognisers:
    """What an `Analyser` needs to read new faces.

    Attributes:
        labels: the columns of every recogniser's scores.
        window: the ticks over which features are smoothed.
        shut_below: the opening of the eyes under which they count as shut.
    """

    labels: list[str]
    space: FeatureSpace
    femap: FEMap
    svm: SVMRecogniser
    swarms: SwarmRecogniser
    intensity: Intensity
    familiarity: Familiarity
    window: int
    shut_below: float

    def to_arrays(self) -> Arrays:
        return {
            "labels": np.array(self.labels),
            **nest("space", self.space.to_arrays()),
            **nest("femap", self.femap.to_arrays()),
            **nest("svm", self.svm.to_arrays()),
            **nest("swarms", self.swarms.to_arrays()),
            **nest("intensity", self.intensity.to_arrays()),
            **nest("familiarity", self.familiarity.to_arrays()),
            "window": np.array(self.window),
            "shut_below": np.array(self.shut_below),
        }

    @classmethod
    def from_arrays(cls, arrays: Arrays) -> Self:
        return cls(
            labels=arrays["labels"].tolist(),
            space=FeatureSpace.from_arrays(part("space", arrays)),
            femap=FEMap.from_arrays(part("femap", arrays)),
            svm=SVMRecogniser.from_arrays(part("svm", arrays)),
            swarms=SwarmRecogniser.from_arrays(part("swarms", arrays)),
            intensity=Intensity.from_arrays(part("intensity", arrays)),
            familiarity=Familiarity.from_arrays(part("familiarity", arrays)),
            window=int(arrays["window"]),
            shut_below=float(arrays["shut_below"]),
        )
