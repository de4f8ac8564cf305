"""Predictions of simpler baselines, to measure what the published methods add."""

from collections.abc import Sequence

import numpy as np

from engine.calibration import Calibration
from engine.face.faces import Faces
from engine.model.examples import LabelledCategory, gather_examples
from engine.model.features import Features, smooth
from engine.model.recognisers import Recognisers, train_svm
from engine.presets import Preset
from engine.svm import ConformalSVC
from engine.svm.selection import TAUS
from engine.types import IntArray


def baseline_labels(model: Recognisers, faces: Faces) -> dict[str, IntArray]:
    """Return the plain SVM's and the nearest swarm target's answers, as indices of labels."""
    features = _smoothed_features(model, faces)
    return {
        "plain_svm": _labels(model.svm.classifier.plain, features),
        "nearest_target": model.swarms.nearest_targets(features),
    }


def labels_by_tau(
    calibration: Calibration,
    model: Recognisers,
    categories: Sequence[LabelledCategory],
    preset: Preset,
    seed: int,
    held_out: Sequence[Faces],
) -> dict[float | None, list[IntArray]]:
    """Train an SVM at each candidate τ, and return its labels for each held-out run.

    The labels are numbered as in `train_model`.
    """
    examples = gather_examples(calibration, model.space, categories, seed)
    runs = [_smoothed_features(model, faces) for faces in held_out]
    svms = {tau: train_svm(examples, preset, seed, tau) for tau in TAUS}
    return {tau: [_labels(svm.classifier, run) for run in runs] for tau, svm in svms.items()}


def _smoothed_features(model: Recognisers, faces: Faces) -> Features:
    return smooth(model.features(faces), faces.ticks, model.window)


def _labels(classifier: ConformalSVC, features: Features) -> IntArray:
    return classifier.predict(features.vectors) if len(features.vectors) else np.empty(0, int)
