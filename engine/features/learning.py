"""Learn a subject's feature space: whitened noise, discriminant axes, then principal axes."""

import numpy as np
from scipy.linalg import null_space

from engine.calibration import Calibration
from engine.features.pca import PCABasis, group_means, principal_axes, scatter
from engine.features.slowness import slow_axes, timeline
from engine.features.space import OTHER_AXES, FeatureSpace
from engine.features.weak_labels import UNNAMED, VARIANTS, WeakLabels
from engine.labels import NEUTRAL
from engine.presets import Preset
from engine.types import FloatArray

GUIDED_RESOLUTION = 4.0
"""The `FeatureSpace.resolution` of the guided space, in noise standard deviations."""
BRIGHTNESS_RESOLUTION = 0.02
"""The resolution of the brightness space, as a root mean square difference per pixel."""
FREE_AXES = 20
FREE_WEIGHT = 0.6
"""The weight of the free axes when every frame is named: they then hold mostly speech and pose."""
WITHIN_WEIGHT = 4.0
"""The weight of the within-class covariance, relative to the simulated noise."""
DRIFT_WEIGHT = 1.0
"""The extra weight of the covariance between repetitions, which more frames do not average out."""
PRIOR_REPETITIONS = 3
"""The weight of other people's expressions, as a number of the subject's own repetitions."""
FRAME_NOISE = 2
"""One frame's variance as a multiple of a repetition's, so a still counts as a third of one."""


def learn_space(
    calibration: Calibration, pca: PCABasis, weak_labels: WeakLabels, preset: Preset
) -> FeatureSpace:
    if preset.features == "brightness":
        return FeatureSpace(preset.features, _brightness_resolution(calibration))
    guided = _guided_axes(calibration, pca, weak_labels)
    axes, others = ((pca.components @ each).astype(np.float32) for each in guided)
    return FeatureSpace(preset.features, GUIDED_RESOLUTION, pca.centre, axes, others)


def _brightness_resolution(calibration: Calibration) -> float:
    pixels = calibration.faces(np.arange(1)).images.shape[1:]
    return BRIGHTNESS_RESOLUTION * float(np.sqrt(np.prod(pixels)))


def _guided_axes(
    calibration: Calibration, pca: PCABasis, weak_labels: WeakLabels
) -> tuple[FloatArray, FloatArray]:
    """Return the axes of the guided space, and those of expressions that it was not taught.

    The first matrix has the linear discriminant axes of the names and variants, for which variation
    within a name, such as speech, counts as noise. The free axes follow, which can separate
    expressions that no recording names. They are the principal axes of the remainder, or its
    `slow_axes` if some frames have no name. The second matrix has the axes of other people's
    expressions in what then remains.
    """
    means, repetitions, seen = _means_and_noise(calibration, pca, weak_labels)
    white = pca.whitening(WITHIN_WEIGHT * seen)

    # A mean of few repetitions holds their light and pose too, so what looks like no other
    # person's expression counts less.
    first = repetitions.argsort()[::-1][:1]
    between = np.delete(means - means[first], first, axis=0) @ white
    usual = pca.expressions @ white
    typical = between @ usual.T @ np.linalg.solve(usual @ usual.T + np.eye(len(usual)), usual)
    counts = np.delete(repetitions, first)[:, None]
    shrunk = (counts * between + PRIOR_REPETITIONS * typical) / (counts + PRIOR_REPETITIONS)
    basis = white @ np.linalg.qr(np.vstack([shrunk, between]).T, "complete")[0]
    discriminant, _, others = np.split(basis, [len(between), 2 * len(between)], axis=1)
    if len(unnamed := np.flatnonzero(weak_labels.settled & (weak_labels.names == UNNAMED))):
        rows, times = pca.rows[unnamed] @ others.astype(np.float32), timeline(calibration, unnamed)
        chosen = slow_axes(rows, times, pca.expressions @ others, FREE_AXES)
    else:
        chosen = principal_axes(pca.steady_rows() @ others, FREE_AXES)
    free, remainder = others @ chosen, others @ null_space(chosen.T)
    untaught = np.linalg.svd(pca.expressions @ remainder, full_matrices=False)[2][:OTHER_AXES]
    weight = np.interp(np.mean(weak_labels.names == UNNAMED), (0, 0.1), (FREE_WEIGHT, 1))
    return np.hstack([discriminant, weight * free]), remainder @ untaught.T


def _means_and_noise(
    calibration: Calibration, pca: PCABasis, weak_labels: WeakLabels
) -> tuple[FloatArray, FloatArray, FloatArray]:
    """Return each name's and variant's mean and effective repetitions, and the noise covariance."""
    named = np.flatnonzero(weak_labels.settled & (weak_labels.names != UNNAMED))
    kinds = VARIANTS * weak_labels.names + weak_labels.variants
    kinds, index = np.unique(kinds[named], return_inverse=True)
    means = group_means(pca.rows[named], index)
    within = means[index]
    np.subtract(pca.rows[named], within, out=within)  # in place: this can be 100 MB

    ramps = [np.empty((0, means.shape[1]))]
    names = np.array(weak_labels.expressions, object)[kinds // VARIANTS]
    if NEUTRAL in names:
        # Changes of strength must not count as noise, or every intensity would be 0 or 1. Other
        # changes in takes and ramps do count, or a faint disgust would read as a starting smile.
        rest, white = means[names == NEUTRAL][0], pca.whitening()
        takes = [s.expression if s.pattern == "alternating" else None for s in calibration.segments]
        shows = np.array(takes, object)[calibration.segment_of]
        for name in sorted(set(names) & set(takes) - {NEUTRAL}):
            lines = means[names == name] - rest
            strengths = white @ np.linalg.pinv(lines @ white)
            own = shows[named] == name
            own &= names[index] == name
            within[own] -= within[own] @ strengths @ lines
            ramp = pca.rows[(shows == name) & ~weak_labels.clear & ~pca.blinks] - rest
            ramps.append(ramp - ramp @ strengths @ lines)

    _, repetition = np.unique(weak_labels.repetitions[named], return_inverse=True)
    drifts, shares = group_means(within, repetition), np.bincount(repetition) / max(len(within), 1)
    drift = (drifts.T * shares) @ drifts
    repeats = np.bincount(np.unique(np.column_stack([index, repetition]), axis=0)[:, 0])
    counts = 1 / (1 / repeats + FRAME_NOISE / np.bincount(index))
    return means, counts, scatter(within) + DRIFT_WEIGHT * drift + scatter(np.vstack(ramps))
