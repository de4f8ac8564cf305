"""The recognisers' input for each face, and its smoothing over time."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from engine.face.faces import SWARM_POINTS, Faces
from engine.features.space import OTHER_AXES, FeatureSpace
from engine.types import FloatArray, IntArray

BESIDE_VECTORS = OTHER_AXES + 1 + 2 * len(SWARM_POINTS)
BANDWIDTH = 1.0
"""The smoothing's width in noise standard deviations. A larger change is another expression."""


@dataclass(frozen=True)
class Features:
    """The recognisers' input. Each array has a row for every face.

    Attributes:
        vectors: in the feature space.
        others: along the axes of expressions that the calibration lacks.
        disturbance: (n, 1) how unlike the calibration's the circumstances are.
        points: x and y of the swarms' tracked points.
    """

    vectors: FloatArray
    others: FloatArray
    disturbance: FloatArray
    points: FloatArray

    @classmethod
    def of(cls, faces: Faces, space: FeatureSpace) -> Self:
        points = faces.points[:, SWARM_POINTS, :2].reshape(len(faces), 2 * len(SWARM_POINTS))
        return cls(*space.read(faces), points.astype(np.float32))

    def after(self, count: int) -> Self:
        """Return the features without their first `count` rows."""
        return self.from_joined(self.joined()[count:])

    def joined(self) -> FloatArray:
        return np.hstack([self.vectors, self.others, self.disturbance, self.points])

    @classmethod
    def from_joined(cls, rows: FloatArray) -> Self:
        return cls(*np.hsplit(rows, np.cumsum([0, OTHER_AXES, 1]) - BESIDE_VECTORS))


def smooth(features: Features, ticks: IntArray, window: int) -> Features:
    """Average each frame with similar ones of the last `window` ticks, never across a gap.

    This bilateral filter evens out speech and jitter, but does not delay a new expression.
    """
    rows, vectors = features.joined().astype(np.float64), features.vectors
    total, weight = rows.copy(), np.ones((len(rows), 1))
    for lag in range(1, window):
        now = lag + np.flatnonzero(ticks[lag:] - ticks[:-lag] == lag)
        change = np.square(vectors[now] - vectors[now - lag]).sum(axis=1, keepdims=True)
        similarity = np.exp(-change / (2 * BANDWIDTH**2))
        total[now] += similarity * rows[now - lag]
        weight[now] += similarity
    return Features.from_joined(total / weight)
