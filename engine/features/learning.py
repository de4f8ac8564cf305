"""Learn the space in which a subject's expressions lie far apart and all else lies close."""

import numpy as np
from sklearn.utils.extmath import randomized_svd

from engine.calibration import Calibration
from engine.features.descriptors import brightness
from engine.features.disturbance import disturb
from engine.features.guide import UNNAMED, Guide
from engine.features.space import FeatureSpace
from engine.features.survey import Survey, scatter, whitening, widest_axes
from engine.presets import Preset
from engine.types import FloatArray

FREE_AXES = 20
FREE_WEIGHT = 1.0
WITHIN_WEIGHT = 1.0


def learn_space(
    calibration: Calibration, survey: Survey, guide: Guide, preset: Preset, seed: int
) -> FeatureSpace:
    if preset.features == "brightness":
        return FeatureSpace(preset.features, _brightness_noise(calibration, seed))
    axes = survey.basis @ _guided_axes(survey, guide)
    return FeatureSpace(preset.features, 1.0, survey.centre, axes.astype(np.float32))


def _brightness_noise(calibration: Calibration, seed: int) -> float:
    rng = np.random.default_rng(seed)
    faces = calibration.faces(np.sort(rng.integers(len(calibration), size=100)))
    changes = brightness(disturb(faces, rng)) - brightness(faces)
    return float(randomized_svd(changes, 10, random_state=seed)[1][-1] / np.sqrt(len(changes)))


def _guided_axes(survey: Survey, guide: Guide) -> FloatArray:
    """The axes that part the names (a linear discriminant analysis), then the widest others.

    Whatever varies under one name, such as speech, counts as noise. The free axes keep room for
    variants and for expressions that no recording names.
    """
    named = guide.settled & (guide.names != UNNAMED)
    rows = survey.rows[named]
    present, index = np.unique(guide.names[named], return_inverse=True)
    members = np.eye(len(present), dtype=np.float32)[index]
    means = (members / members.sum(axis=0)).T @ rows
    white = whitening(WITHIN_WEIGHT * scatter(rows - means[index]) + survey.noise)

    between = (means[1:] - means[:1]) @ white
    parting, others = np.split(white @ np.linalg.svd(between)[2].T, [len(between)], axis=1)
    free = others @ widest_axes(survey.rows[~guide.blinks] @ others, FREE_AXES)
    return np.hstack([parting, FREE_WEIGHT * free])
