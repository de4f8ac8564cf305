"""The trained parts of one subject's model."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from engine.archive import nest, part
from engine.features.space import FeatureSpace
from engine.model.familiarity import Familiarity
from engine.model.femap import FEMap
from engine.model.intensity import Intensity
from engine.model.machine import SVMRecogniser
from engine.model.swarms import SwarmRecogniser
from engine.types import Arrays


@dataclass(frozen=True)
class Recognisers:
    """What an `Analyser` needs to read new faces.

    Attributes:
        labels: the columns of every recogniser's scores.
        window: the ticks over which readings are smoothed.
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
