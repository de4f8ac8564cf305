"""One subject's feature space."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from engine.calibration import Calibration
from engine.face.faces import Faces
from engine.features.descriptors import DESCRIPTORS
from engine.features.prior import default_prior
from engine.types import Arrays, FloatArray, IntArray

OTHER_AXES = 24
CHUNK = 500
"""Faces processed at a time, to bound the memory that their descriptors take."""


@dataclass(frozen=True)
class FeatureSpace:
    """A descriptor, and the linear map learnt on it.

    Attributes:
        descriptor: a key of `DESCRIPTORS`.
        resolution: the distance that light or pose alone can put between groups of faces.
        centre: (length,) subtracted from the descriptor, or None to use the descriptor as it is.
        axes: (length, features) applied after `centre`, and None with it.
        other_axes: like `axes`, for expressions that the calibration lacks. They give no features.
    """

    descriptor: str
    resolution: float
    centre: FloatArray | None = None
    axes: FloatArray | None = None
    other_axes: FloatArray | None = None

    def transform(self, faces: Faces) -> FloatArray:
        """Return the faces as (n, features) float32."""
        starts = range(0, max(len(faces), 1), CHUNK)
        return np.concatenate([self._project(faces.take(slice(i, i + CHUNK))) for i in starts])

    def transform_frames(self, calibration: Calibration, frames: IntArray) -> FloatArray:
        """Return calibration frames as (n, features) float32. `frames` is ascending, not empty."""
        return np.concatenate([self._project(calibration.faces(some)) for some in chunks(frames)])

    def _project(self, faces: Faces) -> FloatArray:
        return self.project(self.describe(faces))

    def describe(self, faces: Faces) -> FloatArray:
        return DESCRIPTORS[self.descriptor](faces)

    def project(self, rows: FloatArray) -> FloatArray:
        """Map descriptors to features."""
        if self.centre is None or self.axes is None:
            return rows
        # In double precision, a face's features do not depend on which faces share its batch.
        return ((rows - self.centre) @ self.axes.astype(np.float64)).astype(np.float32)

    def read(self, faces: Faces) -> tuple[FloatArray, FloatArray, FloatArray]:
        """Return faces along `axes`, along `other_axes`, and the variance that circumstances add.

        Unlike `transform`, it allows for light and pose that the calibration lacks. The variance
        has shape (n, 1). Without axes, the last two arrays are zeros.
        """
        rows = self.describe(faces)
        if self.centre is None or self.axes is None or self.other_axes is None:
            zeros = np.zeros((len(rows), OTHER_AXES + 1), np.float32)
            return self.project(rows), zeros[:, 1:], zeros[:, :1]
        moved = (rows - self.centre).astype(np.float64)
        even, added = default_prior().allow_for_circumstances(moved)
        found = even @ self.axes, even @ self.other_axes, added[:, None]
        vectors, others, disturbance = (each.astype(np.float32) for each in found)
        return vectors, others, disturbance

    def to_arrays(self) -> Arrays:
        return {name: np.asarray(value) for name, value in vars(self).items() if value is not None}

    @classmethod
    def from_arrays(cls, arrays: Arrays) -> Self:
        descriptor, resolution = str(arrays["descriptor"]), float(arrays["resolution"])
        return cls(descriptor, resolution, *map(arrays.get, ("centre", "axes", "other_axes")))


def chunks(frames: IntArray) -> list[IntArray]:
    return [frames[start : start + CHUNK] for start in range(0, len(frames), CHUNK)]
