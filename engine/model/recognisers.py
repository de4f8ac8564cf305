"""The SVM and the swarms as recognisers, and all the trained parts of one subject's model."""

from dataclasses import dataclass, replace
from typing import Literal, Self

import numpy as np
from scipy.spatial.distance import cdist
from scipy.special import softmax

from engine.archive import nest, part
from engine.face.faces import Faces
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
"""The factor on decision values before the softmax.

With it, a frame on the margins of seven labels scores 0.9.
"""

SWARM_SHARPNESS = 4
"""The power of the distance by which a swarm's score falls."""


@dataclass(frozen=True)
class SVMRecogniser:
    classifier: ConformalSVC

    def scores(self, features: Features) -> FloatArray:
        """Return the softmax of the decision values, (n, labels). These are not probabilities."""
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
    vectors = examples.features.vectors
    # One sitting varies less than later ones will, and the margins would fit it too tightly.
    noise = np.random.default_rng(seed).normal(0, preset.svm_noise, vectors.shape)
    return SVMRecogniser(classifier.fit(vectors + noise, examples.labels, examples.groups))


@dataclass(frozen=True)
class SwarmRecogniser:
    """The guided particle swarms, as a recogniser that scores each label.

    Attributes:
        on_points: whether they fly among the tracked points, or else in the feature space.
        memory: whether the particles keep their state from frame to frame.
        labels: (swarms,) each swarm's label. In the feature space, every category has a swarm.
    """

    classifier: GuidedPSO
    on_points: bool
    memory: bool
    labels: IntArray

    def scores(self, features: Features, flight: Flight | None) -> FloatArray:
        """Return (n, labels) scores, which fall with each swarm's distance to its target."""
        distances = self.classifier.distances(self.places(features), flight)
        nearest = [distances[:, self.labels == each].min(axis=1) for each in np.unique(self.labels)]
        nearness = (np.transpose(nearest) + 1e-6) ** -SWARM_SHARPNESS
        return nearness / nearness.sum(axis=1, keepdims=True)

    def nearest_targets(self, features: Features) -> IntArray:
        """Return the label of each face's nearest target: the baseline without a swarm."""
        return self.labels[cdist(self.places(features), self.classifier.targets_).argmin(axis=1)]

    def places(self, features: Features) -> FloatArray:
        """Return what the swarms search among: the tracked points, or the feature vectors."""
        return features.points if self.on_points else features.vectors

    def to_arrays(self) -> Arrays:
        return {
            "on_points": np.array(self.on_points),
            "memory": np.array(self.memory),
            "labels": self.labels,
            **nest("classifier", self.classifier.to_arrays()),
        }

    @classmethod
    def from_arrays(cls, arrays: Arrays) -> Self:
        classifier = GuidedPSO.from_arrays(part("classifier", arrays))
        return cls(classifier, bool(arrays["on_points"]), bool(arrays["memory"]), arrays["labels"])


def train_swarms(examples: Examples, preset: Preset, seed: int) -> SwarmRecogniser:
    on_points = preset.swarm_space == "tracked points"
    classes = examples.labels if on_points else examples.categories
    labels = examples.labels[np.unique(classes, return_index=True)[1]]
    swarms = SwarmRecogniser(GuidedPSO(random_state=seed), on_points, preset.swarm_memory, labels)
    swarms.classifier.fit(swarms.places(examples.features), classes)
    return swarms


@dataclass(frozen=True)
class Recognisers:
    """A subject's trained model: all that an `Analyser` needs to read new faces.

    Attributes:
        labels: the columns of every recogniser's scores.
        window: the ticks over which features are smoothed.
        shut_below: the opening of the eyes under which they count as shut.
        finds_faint: whether a faint rise of a label's intensity takes that label.
        turn_loss: the share of an expression that a turn hides, per squared sine of the yaw.
    """

    labels: list[str]
    space: FeatureSpace
    femap: FEMap
    svm: SVMRecogniser
    swarms: SwarmRecogniser
    intensity: Intensity
    familiarity: Familiarity | None
    window: int
    shut_below: float
    finds_faint: bool
    turn_loss: float

    def features(self, faces: Faces) -> Features:
        """Return the faces' features, scaled up for the share of expression that a turn hides."""
        features = Features.of(faces, self.space)
        if not self.turn_loss:
            return features
        seen = 1 - self.turn_loss * np.sin(np.radians(faces.pose[:, :1])) ** 2
        restored = self.intensity.rest + (features.vectors - self.intensity.rest) / seen
        return replace(features, vectors=restored.astype(np.float32))

    def to_arrays(self) -> Arrays:
        return {
            "labels": np.array(self.labels),
            **nest("space", self.space.to_arrays()),
            **nest("femap", self.femap.to_arrays()),
            **nest("svm", self.svm.to_arrays()),
            **nest("swarms", self.swarms.to_arrays()),
            **nest("intensity", self.intensity.to_arrays()),
            **nest("familiarity", self.familiarity.to_arrays() if self.familiarity else {}),
            "window": np.array(self.window),
            "shut_below": np.array(self.shut_below),
            "finds_faint": np.array(self.finds_faint),
            "turn_loss": np.array(self.turn_loss),
        }

    @classmethod
    def from_arrays(cls, arrays: Arrays) -> Self:
        familiarity = part("familiarity", arrays)
        return cls(
            labels=arrays["labels"].tolist(),
            space=FeatureSpace.from_arrays(part("space", arrays)),
            femap=FEMap.from_arrays(part("femap", arrays)),
            svm=SVMRecogniser.from_arrays(part("svm", arrays)),
            swarms=SwarmRecogniser.from_arrays(part("swarms", arrays)),
            intensity=Intensity.from_arrays(part("intensity", arrays)),
            familiarity=Familiarity.from_arrays(familiarity) if familiarity else None,
            window=int(arrays["window"]),
            shut_below=float(arrays["shut_below"]),
            finds_faint=bool(arrays["finds_faint"]),
            turn_loss=float(arrays["turn_loss"]),
        )
