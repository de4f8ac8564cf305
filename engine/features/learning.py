"""Learn a subject's feature space: whitened noise, discriminant axes, then principal axes."""

import numpy as np

from engine.calibration import Calibration
from engine.features.pca import SHRINKAGE, PCABasis, group_means, principal_axes, scatter, whitening
from engine.features.space import FeatureSpace
from engine.features.weak_labels import UNNAMED, WeakLabels
from engine.presets import Preset
from engine.types import FloatArray

GUIDED_RESOLUTION = 4.0
"""In noise standard deviations."""
BRIGHTNESS_RESOLUTION = 0.02
"""The root mean square difference per pixel."""
FEW_FRAMES = 30
SHRINKAGE_FOR_FEW = 0.7
"""A few stills give no estimate of real noise, and the simulated noise alone is unreliable."""
FREE_AXES = 20
FREE_WEIGHT = 0.6
"""The weight of the free axes when every frame is named: they then hold mostly speech and pose."""
WITHIN_WEIGHT = 4.0
"""The weight of the within-class covariance, relative to the simulated noise."""
DRIFT_WEIGHT = 1.0
"""The extra weight of the covariance between repetitions, which more frames do not average out."""


def learn_space(
    calibration: Calibration, pca: PCABasis, weak_labels: WeakLabels, preset: Preset
) -> FeatureSpace:
    if preset.features == "brightness":
        return FeatureSpace(preset.features, _brightness_resolution(calibration))
    axes = pca.components @ _guided_axes(pca, weak_labels)
    return FeatureSpace(preset.features, GUIDED_RESOLUTION, pca.centre, axes.astype(np.float32))


def _brightness_resolution(calibration: Calibration) -> float:
    pixels = calibration.faces(np.arange(1)).images.shape[1:]
    return BRIGHTNESS_RESOLUTION * float(np.sqrt(np.prod(pixels)))


def _guided_axes(pca: PCABasis, weak_labels: WeakLabels) -> FloatArray:
    """Linear discriminant axes of the names and variants, then principal axes of the remainder.

    Variation within a name, such as speech, counts as noise. The remaining, free axes can separate
    expressions that no recording names.
    """
    means, seen = _means_and_noise(pca, weak_labels)
    shrinkage = SHRINKAGE if len(pca.rows) >= FEW_FRAMES else SHRINKAGE_FOR_FEW
    white = whitening(WITHIN_WEIGHT * seen + pca.noise, shrinkage)

    between = (means[1:] - means[:1]) @ white
    discriminant, others = np.split(white @ np.linalg.svd(between)[2].T, [len(between)], axis=1)
    free = others @ principal_axes(pca.steady_rows() @ others, FREE_AXES)
    weight = np.interp(np.mean(weak_labels.names == UNNAMED), (0, 0.1), (FREE_WEIGHT, 1))
    return np.hstack([discriminant, weight * free])


def _means_and_noise(pca: PCABasis, weak_labels: WeakLabels) -> tuple[FloatArray, FloatArray]:
    """Each name's and variant's mean, and the within-class covariance."""
    named = weak_labels.settled & (weak_labels.names != UNNAMED)
    _, index = np.unique(
        2 * weak_labels.names[named] + weak_labels.variants[named], return_inverse=True
    )
    means = group_means(pca.rows[named], index)
    within = means[index]
    np.subtract(pca.rows[named], within, out=within)  # in place: this can be 100 MB
    _, repetition = np.unique(weak_labels.repetitions[named], return_inverse=True)
    drifts, shares = group_means(within, repetition), np.bincount(repetition) / max(len(within), 1)
    return means, scatter(within) + DRIFT_WEIGHT * (drifts.T * shares) @ drifts
