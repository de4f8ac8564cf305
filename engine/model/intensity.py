"""How far a face has gone from rest towards each of this person's apexes."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy.optimize import nnls

from engine.records import Record
from engine.types import FloatArray, IntArray


@dataclass(frozen=True)
class Intensity(Record):
    """Measures intensity by a non-negative fit of the lines from rest to each apex.

    All lines are fitted together, since separate projections would leak into each other.

    Attributes:
        rest: (features,) the face at rest.
        lines: (features, lines) from rest to each category that is not neutral.
        shares: (lines, labels) the intensity of each label at the end of each line.
    """

    rest: FloatArray
    lines: FloatArray
    shares: FloatArray

    def of(self, features: FloatArray) -> FloatArray:
        """Return each label's intensity, (n, labels): 0 at rest and 1 at the apex, not clipped."""
        basis, lines = self._factors
        fits = [nnls(lines, row, maxiter=1000)[0] for row in (features - self.rest) @ basis]
        return np.reshape(fits, (len(features), len(self.shares))) @ self.shares

    @property
    def lengths(self) -> FloatArray:
        """The distance from rest to each label's apex, shape (labels,). It is 0 for neutral."""
        per_length = (self.shares / np.linalg.norm(self.lines, axis=0)[:, None]).max(axis=0)
        return np.divide(1, per_length, out=np.zeros_like(per_length), where=per_length > 0)

    @cached_property
    def _factors(self) -> tuple[FloatArray, FloatArray]:
        return np.linalg.qr(self.lines)


def train_intensity(
    features: FloatArray, labels: IntArray, categories: IntArray, neutral: int | None
) -> Intensity:
    """Learn the lines from rest to each category, scaled so that each label's apex is 1.

    With no neutral label, rest is the mean of the labels' medians.
    """
    features = features.astype(np.float64)
    medians = np.array([np.median(features[labels == each], axis=0) for each in np.unique(labels)])
    rest = medians.mean(axis=0) if neutral is None else medians[neutral]
    members = [categories == each for each in np.unique(categories[labels != neutral])]
    lines = np.transpose([np.median(features[own], axis=0) - rest for own in members])
    # Within a label, a line counts by its length, so a weak category reads as weak.
    label_of = [labels[own][0] for own in members]
    shares = np.eye(len(medians))[label_of] * np.linalg.norm(lines, axis=0)[:, None]
    unscaled = Intensity(rest, lines, shares)
    fitted = unscaled.of(features)
    apexes = [_apex(fitted[labels == each, each]) for each in range(len(medians))]
    return replace(unscaled, shares=shares / np.maximum(apexes, 1e-9))


def _apex(fitted: FloatArray) -> float:
    """Return the median of a label's fitted intensities, leaving out those of weak takes."""
    return float(np.median(fitted[fitted >= np.quantile(fitted, 0.9) / 2]))
