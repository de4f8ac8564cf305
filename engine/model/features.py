"""What the recognisers are told about each face."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from engine.face.faces import SWARM_POINTS, Faces
from engine.features.space import FeatureSpace
from engine.types import FloatArray


@dataclass(frozen=True)
class Features:
    """(n, features) places in the feature space, and (n, 28) x and y of the swarms' points."""

    vectors: FloatArray
    points: FloatArray

    @classmethod
    def of(cls, faces: Faces, space: FeatureSpace) -> Self:
        points = faces.points[:, SWARM_POINTS, :2].reshape(len(faces), 2 * len(SWARM_POINTS))
        return cls(space.transform(faces), points.astype(np.float32))

    def after(self, count: int) -> Self:
        return type(self)(self.vectors[count:], self.points[count:])

    def joined(self) -> FloatArray:
        return np.hstack([self.vectors, self.points])

    @classmethod
    def from_joined(cls, rows: FloatArray) -> Self:
        return cls(*np.hsplit(rows, [-2 * len(SWARM_POINTS)]))
