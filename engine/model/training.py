"""Train a model on the categories that a researcher has labelled."""

from collections.abc import Sequence

import numpy as np

from engine.calibration import Calibration
from engine.features.geometry import joint_eye_opening
from engine.features.space import FeatureSpace
from engine.labels import NEUTRAL
from engine.model.examples import LabelledCategory, gather_examples
from engine.model.familiarity import train_familiarity
from engine.model.femap import train_femap
from engine.model.intensity import train_intensity
from engine.model.recognisers import Recognisers, train_svm, train_swarms
from engine.presets import Preset
from engine.types import Progress, ignore_progress

SHUT = 0.6
"""The share of their usual opening below which eyes are shut."""


def train_model(
    calibration: Calibration,
    space: FeatureSpace,
    categories: Sequence[LabelledCategory],
    preset: Preset,
    seed: int,
    progress: Progress = ignore_progress,
) -> Recognisers:
    """Train a model, with all three recognisers, on the given categories."""
    examples = gather_examples(calibration, space, categories, seed)
    names, features = examples.names, examples.features
    progress(0.2)
    label_of = np.array([names.index(category.label) for category in categories])
    femap = train_femap([category.weights for category in categories], label_of, preset, seed)
    progress(0.5)
    neutral = names.index(NEUTRAL) if NEUTRAL in names else None
    model = Recognisers(
        labels=names,
        space=space,
        femap=femap,
        svm=train_svm(examples, preset, seed),
        swarms=train_swarms(examples, preset, seed),
        intensity=train_intensity(features.vectors, examples.labels, examples.categories, neutral),
        familiarity=None if space.axes is None else train_familiarity(examples, neutral),
        window=preset.smoothing,
        shut_below=SHUT * float(np.median(joint_eye_opening(examples.faces.points))),
        finds_faint=preset.finds_faint,
        turn_loss=preset.turn_loss,
    )
    progress(1.0)
    return model
