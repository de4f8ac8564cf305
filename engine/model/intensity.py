"""How far a face has gone from neutral towards one of this person's apexes."""

from dataclasses import dataclass

import numpy as np

from engine.records import Record
from engine.types import FloatArray, IntArray

APEX = 0.6
"""The quantile of a label's projections that counts as its apex, since some are transitions."""


@dataclass(frozen=True)
class Intensity(Record):
    """`rest`, (features,), projects to 0 on all `lines`, (features, lines); each apex to 1."""

    rest: FloatArray
    lines: FloatArray

    def of(self, features: FloatArray) -> FloatArray:
        """(n,) the largest projection, kept within 0 to 1."""
        return np.clip(self.each(features).max(axis=1), 0, 1)

    def each(self, features: FloatArray) -> FloatArray:
        return np.maximum((features - self.rest) @ self.lines, 0)


def train_intensity(features: FloatArray, labels: IntArray, neutral: int | None) -> Intensity:
    """With no neutral label, rest is the mean of the labels' medians."""
    groups = [features[labels == label].astype(np.float64) for label in np.unique(labels)]
    medians = np.array([np.median(group, axis=0) for group in groups])
    rest = medians.mean(axis=0) if neutral is None else medians[neutral]
    lines = [
        (median - rest) / max(np.quantile((group - rest) @ (median - rest), APEX), 1e-9)
        for label, (group, median) in enumerate(zip(groups, medians, strict=True))
        if label != neutral
    ]
    return Intensity(rest, np.transpose(lines))
