"""A trained model: one subject's recognisers, behind one interface."""

from dataclasses import dataclass
from typing import Protocol, Self

import numpy as np

from engine.archive import nest, part
from engine.face.faces import Faces
from engine.features.space import FeatureSpace
from engine.model.femap import FEMap
from engine.model.machine import Machine
from engine.types import Arrays, FloatArray


class Recogniser(Protocol):
    def scores(self, features: FloatArray) -> FloatArray:
        """(n, labels) in 0 to 1, each row summing to 1. The largest names the frame."""


@dataclass(frozen=True)
class Model:
    """All that is needed to read new faces. Scores have one column for each of `labels`."""

    labels: list[str]
    space: FeatureSpace
    femap: FEMap
    svm: Machine

    @property
    def recognisers(self) -> dict[str, Recogniser]:
        return {"femap": self.femap, "svm": self.svm}

    def scores(self, faces: Faces) -> dict[str, FloatArray]:
        """Each method's (n, labels) scores for one or more faces."""
        features = self.space.transform(faces)
        return {method: each.scores(features) for method, each in self.recognisers.items()}

    def to_arrays(self) -> Arrays:
        return {
            "labels": np.array(self.labels),
            **nest("space", self.space.to_arrays()),
            **nest("femap", self.femap.to_arrays()),
            **nest("svm", self.svm.to_arrays()),
        }

    @classmethod
    def from_arrays(cls, arrays: Arrays) -> Self:
        return cls(
            labels=arrays["labels"].tolist(),
            space=FeatureSpace.from_arrays(part("space", arrays)),
            femap=FEMap.from_arrays(part("femap", arrays)),
            svm=Machine.from_arrays(part("svm", arrays)),
        )
