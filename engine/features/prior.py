"""What other people's faces show of how descriptors vary, for every subject's space to start from.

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
"""Added to every direction's variance, so that those that were underestimated cannot dominate."""


@dataclass(frozen=True)
class Prior(Record):
    """Two covariances of `edges_and_shape`, each as its leading (directions, length), scaled.

    Attributes:
        circumstances: of what turning, gaze, speech, light and glasses change.
        expressions: of what expressions change.
    """

    circumstances: FloatArray
    expressions: FloatArray

    def unexplained_asymmetry(self, changes: FloatArray) -> FloatArray:
        """The squared, whitened size of what (n, length) changes do to one side of the face alone.

        Most expressions are symmetric and most circumstances are not, so this is large under a
        light or a turn that the prior does not know.
        """
        sided = asymmetric_part(changes)
        explained = np.square(sided @ self._explaining).sum(axis=1)
        return (np.square(sided).sum(axis=1) - explained) / NOISE_FLOOR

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
