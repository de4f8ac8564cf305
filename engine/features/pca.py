"""A first look at a calibration, before names are used: how its faces vary, and how noise does."""

from dataclasses import dataclass

import numpy as np
from scipy.linalg import eigh
from sklearn.utils.extmath import randomized_svd

from engine.calibration import Calibration
from engine.features.augmentation import augment
from engine.features.blinks import find_blinks
from engine.features.descriptors import edges_and_shape
from engine.features.sampling import balanced_sample, spread
from engine.features.space import FeatureSpace, chunks
from engine.types import BoolArray, FloatArray, IntArray, Progress, ignore_progress

SAMPLE = 1000
AUGMENTED = 400
COMPONENTS = 240
SHRINKAGE = 0.2
UNGUIDED_AXES = 20
AXES_SAMPLE = 10_000


@dataclass(frozen=True)
class PCABasis:
    """The calibration in the principal components of `edges_and_shape`.

    Attributes:
        centre: (length,) the mean descriptor.
        basis: (length, components).
        rows: (frames, components) every calibration frame.
        noise: (components, components) the covariance of what `disturb` does to a frame.
        blinks: (frames,) whether each is caught in a blink.
    """

    centre: FloatArray
    components: FloatArray
    rows: FloatArray
    noise: FloatArray
    blinks: BoolArray

    def features(self, space: FeatureSpace) -> FloatArray | None:
        """Every frame in a space that was learnt from this survey; None if it is raw pixels."""
        return None if space.axes is None else self.rows @ (self.components.T @ space.axes)

    def unguided_axes(self) -> FloatArray:
        """(components, axes) along which the faces vary most, measured against noise."""
        white = whitening(self.noise)
        return white @ principal_axes(self.steady_rows() @ white, UNGUIDED_AXES)

    def steady_rows(self) -> FloatArray:
        """Frames without a blink: enough to find the widest axes, and no more."""
        return self.rows[spread(np.flatnonzero(~self.blinks), AXES_SAMPLE)]


def fit_pca(calibration: Calibration, seed: int, progress: Progress = ignore_progress) -> PCABasis:
    rng = np.random.default_rng(seed)
    blinks = find_blinks(calibration)
    steady = np.flatnonzero(~blinks)
    sampled = steady[balanced_sample(calibration.segment_of[steady], SAMPLE, rng)]
    faces = calibration.faces(sampled)
    sample = edges_and_shape(faces)
    # A few stills are each disturbed many times, so noise is known as well as from video.
    copied = np.resize(rng.permutation(len(faces)), AUGMENTED)
    noise = edges_and_shape(augment(faces.take(copied), rng)) - sample[copied]

    centre = sample.mean(axis=0)
    both = np.vstack([np.resize(sample - centre, (SAMPLE, len(centre))), noise])
    components = randomized_svd(both, COMPONENTS, n_iter=2, random_state=seed)[2].T
    rows = np.empty((len(calibration), components.shape[1]), np.float32)
    rows[sampled] = (sample - centre) @ components
    for some in chunks(np.setdiff1d(np.arange(len(calibration)), sampled)):
        rows[some] = (edges_and_shape(calibration.faces(some)) - centre) @ components
        progress(some[-1] / len(calibration))
    return PCABasis(centre, components, rows, scatter(noise @ components), blinks)


def scatter(rows: FloatArray) -> FloatArray:
    """The mean outer product of (n, features): their covariance, if they are centred."""
    return (rows.T @ rows).astype(np.float64) / max(len(rows), 1)


def group_means(rows: FloatArray, groups: IntArray) -> FloatArray:
    """The mean of (n, features) in each group. Groups are numbered from 0, with none empty."""
    sizes = np.bincount(groups)
    totals = np.zeros((len(sizes), rows.shape[1]))
    np.add.at(totals, groups, rows)
    return totals / sizes[:, None]


def whitening(noise: FloatArray, shrinkage: float = SHRINKAGE) -> FloatArray:
    """The map under which noise of this covariance has a spread of about 1 in every direction."""
    variances, directions = eigh(noise)
    # Shrinkage keeps directions in which little noise happened to be seen from dominating.
    shrunk = (1 - shrinkage) * variances + shrinkage * max(variances.mean(), 1e-9)
    return directions / np.sqrt(shrunk)


def principal_axes(rows: FloatArray, count: int) -> FloatArray:
    """The first principal axes of (n, features), as columns."""
    return eigh(scatter(rows - rows.mean(axis=0)))[1][:, ::-1][:, :count]
