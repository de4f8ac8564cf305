"""How descriptors vary in other people's faces: the prior for every subject's feature space.

`python -m learning.prior` learns it.
"""

from dataclasses import dataclass
from functools import cache, cached_property
from pathlib import Path

import numpy as np

from engine.features.descriptors import asymmetric_part
from engine.records import Record
from engine.types import FloatArray

ARRAYS = Path(__file__).with_name("prior.npz")
NOISE_FLOOR = 0.04
"""The variance added to every direction, so that underestimated ones cannot dominate."""
KNOWN_CHANGE, UNKNOWN_CHANGE = 12, 60
"""The squared, whitened sizes of each kind of circumstance that add one noise variance."""
SIDE_LIGHT = 250
"""The unknown change at which asymmetry is faded to half. A real smirk reaches about half of it."""


@dataclass(frozen=True)
class Prior(Record):
    """Two covariances of `edges_and_shape`, each as its leading (directions, length), scaled.

    Attributes:
        circumstances: the covariance of what turning, gaze, speech, light and glasses change.
        expressions: the covariance of what expressions change.
    """

    circumstances: FloatArray
    expressions: FloatArray

    def allow_for_circumstances(self, changes: FloatArray) -> tuple[FloatArray, FloatArray]:
        """Return (n, length) changes without side light, and the variance that circumstances add.

        The prior removes most of a circumstance that it knows, but leaves more of a stronger one.
        One that it lacks shows in what happens to one side of the face alone, since most
        expressions are symmetric and most circumstances are not. Where that is too large for a
        one-sided expression, the asymmetric part is faded.
        """
        known = np.square(changes @ self._strengths).sum(axis=1)
        faded, unknown = changes.copy(), self._unknown(changes)
        asymmetric_part(faded)[:] *= 1 / (1 + (unknown[:, None] / SIDE_LIGHT) ** 4)
        return faded, (known / KNOWN_CHANGE) ** 2 + (unknown / UNKNOWN_CHANGE) ** 2

    def _unknown(self, changes: FloatArray) -> FloatArray:
        """Return the squared, whitened size of the asymmetry that is no known circumstance."""
        sided = asymmetric_part(changes)
        explained = np.square(sided @ self._explaining).sum(axis=1)
        return (np.square(sided).sum(axis=1) - explained) / NOISE_FLOOR

    @cached_property
    def _strengths(self) -> FloatArray:
        """The (length, circumstances) map from a change to each circumstance's likeliest strength.

        It allows for any expression in the same change.
        """
        both = np.vstack([self.circumstances, self.expressions], dtype=np.float64)
        solved = np.linalg.solve(both @ both.T + NOISE_FLOOR * np.eye(len(both)), both)
        return solved[: len(self.circumstances)].T

    @cached_property
    def _explaining(self) -> FloatArray:
        # By the Woodbury identity, which spares inverting the whole covariance.
        known = asymmetric_part(self.circumstances).astype(np.float64)
        factor = np.linalg.cholesky(known @ known.T + NOISE_FLOOR * np.eye(len(known)))
        return np.linalg.solve(factor, known).T


@cache
def default_prior() -> Prior:
    with np.load(ARRAYS, allow_pickle=False) as arrays:
        return Prior.from_arrays({name: a.astype(np.float32) for name, a in arrays.items()})
