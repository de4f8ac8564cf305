"""Learn the space in which a subject's expressions lie far apart and all else lies close."""

import numpy as np

from engine.calibration import Calibration
from engine.features.pca import SHRINKAGE, PCABasis, group_means, principal_axes, scatter, whitening
from engine.features.space import FeatureSpace
from engine.features.weak_labels import UNNAMED, WeakLabels
from engine.presets import Preset
from engine.types import FloatArray

GUIDED_RESOLUTION = 4.0
"""In units of noise."""
BRIGHTNESS_RESOLUTION = 0.02
"""The root mean square difference per pixel."""
FEW_FRAMES = 30
SHRINKAGE_FOR_FEW = 0.7
"""A few stills show no real noise, and the simulated kind misses too much to be trusted alone."""
FREE_AXES = 20
FREE_WEIGHT = 0.6
"""Of the free axes when every frame is named, and they hold little but speech and posture."""
WITHIN_WEIGHT = 4.0
"""Of the variation seen under one name, against the simulated noise."""
DRIFT_WEIGHT = 1.0
"""What differs between repetitions counts extra, since no length of video averages it away."""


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
    """The axes that part names and variants (a discriminant analysis), then the widest others.

    Whatever varies under one name, such as speech, counts as noise. The free axes keep room for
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
    """Each name's and variant's mean, and the covariance of what varies about those means."""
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
