"""The labelled calibration frames that a model learns from."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from engine.calibration import Calibration
from engine.errors import InputError
from engine.face.faces import Faces
from engine.features.pca import BLINK_WINDOW
from engine.features.sampling import balanced_sample
from engine.features.slowness import timeline
from engine.features.space import FeatureSpace
from engine.labels import BASIC_LABELS
from engine.model.features import Features
from engine.runs import runs_of
from engine.types import FloatArray, IntArray

MAX_FRAMES = 2000
"""The most frames that are trained on, since the SVM's kernel matrix grows with its square."""


@dataclass(frozen=True)
class LabelledCategory:
    """A category's calibration frames and its (5, features) representatives, under a label."""

    name: str
    label: str
    frames: IntArray
    weights: FloatArray


@dataclass(frozen=True)
class Examples:
    """The training set, balanced by category. All fields from `faces` have one entry per frame.

    Attributes:
        names: the labels in use, the basic ones first.
        takes: for each of those, in how many separate stretches it was shown.
        labels: index into `names`.
        categories: index into the categories.
        groups: cross-validation groups; frames that are near copies share a number.
    """

    names: list[str]
    takes: IntArray
    faces: Faces
    features: Features
    labels: IntArray
    categories: IntArray
    recordings: IntArray
    groups: IntArray


def gather_examples(
    calibration: Calibration,
    space: FeatureSpace,
    categories: Sequence[LabelledCategory],
    seed: int,
) -> Examples:
    used = {category.label for category in categories}
    if len(used) < 2:
        raise InputError(
            "A model needs at least two different labels. "
            "Label more categories, or add a recording of another expression."
        )
    names = [label for label in BASIC_LABELS if label in used] + sorted(used - set(BASIC_LABELS))
    label_of = np.array([names.index(category.label) for category in categories])
    category_of = np.full(len(calibration), -1)
    for number, category in enumerate(categories):
        category_of[category.frames] = number
    frames = np.flatnonzero(category_of >= 0)
    labels = label_of[category_of[frames]]
    groups = _validation_groups(calibration.recording_of[frames], labels)

    chosen = balanced_sample(category_of[frames], MAX_FRAMES, np.random.default_rng(seed))
    kept = frames[chosen]
    faces = calibration.faces(kept)
    return Examples(
        names=names,
        takes=np.array([_takes(calibration, frames[labels == each]) for each in range(len(names))]),
        faces=faces,
        features=Features.of(faces, space),
        labels=labels[chosen],
        categories=category_of[kept],
        recordings=calibration.recording_of[kept],
        groups=groups[chosen],
    )


def _takes(calibration: Calibration, frames: IntArray) -> int:
    return len(runs_of(timeline(calibration, frames), bridge=BLINK_WINDOW // 2))


def _validation_groups(recordings: IntArray, labels: IntArray) -> IntArray:
    """Group frames by recording, or by repetition where one recording holds most of a label."""
    counts = np.zeros((labels.max() + 1, recordings.max() + 1))
    np.add.at(counts, (labels, recordings), 1)
    if np.all(counts.max(axis=1) <= 0.6 * counts.sum(axis=1)):
        return recordings
    return np.cumsum((np.diff(recordings, prepend=0) != 0) | (np.diff(labels, prepend=0) != 0))
