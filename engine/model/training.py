"""Train a model on the categories that a researcher has labelled."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from engine.calibration import Calibration
from engine.errors import InputError
from engine.features.sampling import balanced_sample
from engine.features.space import FeatureSpace
from engine.labels import BASIC_LABELS
from engine.model.femap import train_femap
from engine.model.machine import train_machine
from engine.model.model import Model
from engine.presets import Preset
from engine.types import FloatArray, IntArray, Progress, ignore_progress

SVM_FRAMES = 2000
"""The kernel matrix grows with the square of this."""


@dataclass(frozen=True)
class LabelledCategory:
    """A category's calibration frames and its (5, features) representatives, under a label."""

    name: str
    label: str
    frames: IntArray
    weights: FloatArray


def train_model(
    calibration: Calibration,
    space: FeatureSpace,
    categories: Sequence[LabelledCategory],
    preset: Preset,
    seed: int,
    progress: Progress = ignore_progress,
) -> Model:
    """Train the FEMap and the SVM. To exclude a category, leave it out."""
    used = {category.label for category in categories}
    if len(used) < 2:
        raise InputError(
            "A model needs at least two different labels. "
            "Label more categories, or add a recording of another expression."
        )
    labels = [label for label in BASIC_LABELS if label in used] + sorted(used - set(BASIC_LABELS))
    label_of = np.array([labels.index(category.label) for category in categories])
    femap = train_femap([category.weights for category in categories], label_of, preset, seed)
    progress(0.3)

    category_of = np.full(len(calibration), -1)
    for number, category in enumerate(categories):
        category_of[category.frames] = number
    frames = np.flatnonzero(category_of >= 0)
    frame_labels = label_of[category_of[frames]]
    groups = _held_out_together(calibration.recording_of[frames], frame_labels)
    chosen = balanced_sample(category_of[frames], SVM_FRAMES, np.random.default_rng(seed))
    features = space.transform_frames(calibration, frames[chosen])
    progress(0.4)
    svm = train_machine(features, frame_labels[chosen], groups[chosen], preset, seed)
    progress(1.0)
    return Model(labels, space, femap, svm)


def _held_out_together(recordings: IntArray, labels: IntArray) -> IntArray:
    """Group frames by recording, or by repetition where one recording holds most of a label."""
    counts = np.zeros((labels.max() + 1, recordings.max() + 1))
    np.add.at(counts, (labels, recordings), 1)
    if np.all(counts.max(axis=1) <= 0.6 * counts.sum(axis=1)):
        return recordings
    return np.cumsum((np.diff(recordings, prepend=0) != 0) | (np.diff(labels, prepend=0) != 0))
