"""A basis for a calibration's descriptors, their simulated noise, and the prior."""

from dataclasses import dataclass

import numpy as np
from scipy.linalg import eigh
from scipy.ndimage import binary_dilation, median_filter
from sklearn.utils.extmath import randomized_svd

from engine.calibration import Calibration
from engine.features.augmentation import augment
from engine.features.descriptors import asymmetric_part, edges_and_shape
from engine.features.geometry import joint_eye_opening
from engine.features.prior import NOISE_FLOOR, default_prior
from engine.features.sampling import balanced_sample, spread
from engine.features.space import FeatureSpace, chunks
from engine.types import BoolArray, FloatArray, IntArray, Progress, ignore_progress

SAMPLE = 1000
AUGMENTED = 400
COMPONENTS = 200
UNGUIDED_AXES = 20
AXES_SAMPLE = 10_000

BLINK_WINDOW = 9
"""The window in ticks for finding blinks. Eyes shut for over half of it are an expression."""


@dataclass(frozen=True)
class PCABasis:
    """A calibration projected on its principal components of `edges_and_shape` and the prior's.

    Attributes:
        centre: (length,) the mean descriptor.
        components: (length, components).
        rows: (frames, components) every calibration frame's projection.
        noise: (components, components) the covariance of what `augment` and circumstances change.
        expressions: (directions, components) the prior's directions of expression.
        blinks: (frames,) whether each is caught in a blink.
    """

    centre: FloatArray
    components: FloatArray
    rows: FloatArray
    noise: FloatArray
    expressions: FloatArray
    blinks: BoolArray

    def features(self, space: FeatureSpace) -> FloatArray | None:
        """Return every frame's features in a space learnt on this basis, or None for raw pixels."""
        return None if space.axes is None else self.rows @ (self.components.T @ space.axes)

    def whitening(self, seen: FloatArray | float = 0.0) -> FloatArray:
        """Return the map that gives about unit variance to the noise plus the covariance `seen`."""
        variances, directions = eigh(self.noise + seen)
        return directions / np.sqrt(variances + NOISE_FLOOR)

    def unguided_axes(self) -> FloatArray:
        """Return the frames' principal axes after whitening the noise, (components, axes)."""
        white = self.whitening()
        return white @ principal_axes(self.steady_rows() @ white, UNGUIDED_AXES)

    def mirroring(self) -> FloatArray:
        """Return the (components, components) map that swaps the sides in a change of `rows`."""
        sided = asymmetric_part(self.components.T)
        return np.eye(len(sided)) - 2 * sided @ sided.T

    def steady_rows(self) -> FloatArray:
        """Return an evenly spaced sample of the rows without a blink."""
        return self.rows[spread(np.flatnonzero(~self.blinks), AXES_SAMPLE)]


def fit_pca(calibration: Calibration, seed: int, progress: Progress = ignore_progress) -> PCABasis:
    rng = np.random.default_rng(seed)
    blinks = find_blinks(calibration)
    steady = np.flatnonzero(~blinks)
    sampled = steady[balanced_sample(calibration.segment_of[steady], SAMPLE, rng)]
    faces = calibration.faces(sampled)
    sample = edges_and_shape(faces)
    # Repeat frames if there are few, so that stills give as good a noise estimate as video.
    copied = np.resize(rng.permutation(len(faces)), AUGMENTED)
    noise = edges_and_shape(augment(faces.take(copied), rng)) - sample[copied]

    centre = sample.mean(axis=0)
    both = np.vstack([np.resize(sample - centre, (SAMPLE, len(centre))), noise])
    own, prior = randomized_svd(both, COMPONENTS, n_iter=2, random_state=seed)[2], default_prior()
    components = np.linalg.qr(np.vstack([own, prior.circumstances, prior.expressions]).T)[0]
    rows = np.empty((len(calibration), components.shape[1]), np.float32)
    rows[sampled] = (sample - centre) @ components
    for some in chunks(np.setdiff1d(np.arange(len(calibration)), sampled)):
        rows[some] = (edges_and_shape(calibration.faces(some)) - centre) @ components
        progress(some[-1] / len(calibration))
    circumstances = prior.circumstances @ components
    covariance = scatter(noise @ components) + circumstances.T @ circumstances
    return PCABasis(centre, components, rows, covariance, prior.expressions @ components, blinks)


def scatter(rows: FloatArray) -> FloatArray:
    """Return the mean outer product of (n, features): their covariance, if they are centred."""
    return (rows.T @ rows).astype(np.float64) / max(len(rows), 1)


def group_means(rows: FloatArray, groups: IntArray) -> FloatArray:
    """Return the mean of (n, features) in each group. Groups count from 0, and none is empty."""
    sizes = np.bincount(groups)
    totals = np.zeros((len(sizes), rows.shape[1]))
    np.add.at(totals, groups, rows)
    return totals / sizes[:, None]


def principal_axes(rows: FloatArray, count: int) -> FloatArray:
    """Return the first `count` principal axes of (n, features), as columns."""
    return eigh(scatter(rows - rows.mean(axis=0)))[1][:, ::-1][:, :count]


def find_blinks(calibration: Calibration) -> BoolArray:
    """Return a mask of the calibration frames that are caught in a blink."""
    parts = chunks(np.arange(len(calibration)))
    opening = np.concatenate([joint_eye_opening(calibration.faces(some).points) for some in parts])
    return np.concatenate([_blinks(opening[frames]) for _, frames in calibration.spans()])


def _blinks(opening: FloatArray) -> BoolArray:
    usual = median_filter(opening, BLINK_WINDOW, mode="mirror")
    shut = opening < 0.7 * usual
    return shut | (binary_dilation(shut) & (opening < 0.88 * usual))
