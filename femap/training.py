"""From a calibration to its categories, and from labelled categories to a model."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from engine.apex import apex_amplitudes
from engine.calibration import Calibration
from engine.categories import find_categories, grow_tree
from engine.categories.describing import describe_categories
from engine.errors import InputError
from engine.features.space import FeatureSpace
from engine.model import LabelledCategory, train_model
from engine.presets import PRESETS, Preset
from engine.types import Progress, ignore_progress, part_of
from femap import notes
from femap.calibration import CategoryWithImages, Portraits, named_nodes, representative_images
from femap.held_calibration import HeldCalibration
from femap.interactive import progress_bar
from femap.measures import Rest
from femap.model import Model, TrainedCategory


class FoundCategories:
    """A calibration's categories, for a caller that stores no tree."""

    def __init__(
        self,
        calibration: Calibration,
        portraits: Portraits,
        preset: Preset,
        seed: int,
        progress: Progress = ignore_progress,
        rest: Rest | None = None,
    ) -> None:
        self.calibration, self.preset, self.seed = calibration, preset, seed
        self.space, root = find_categories(calibration, preset, seed, progress)
        self.leaves = {name: node for node, _, name in named_nodes(root) if not node.children}
        described = describe_categories(calibration, [n.frames for n in self.leaves.values()], rest)
        self.units: dict[str, str] = {}
        self.suggestions: dict[str, str | None] = {}
        for (name, node), each in zip(self.leaves.items(), described, strict=True):
            self.units[name] = each.units
            self.suggestions[name] = node.suggestion or each.suggestion
        images = representative_images(list(self.leaves.values()), portraits)
        self.categories = [
            CategoryWithImages(name, len(node.frames), node.frames, node.weights, five)
            for (name, node), five in zip(self.leaves.items(), images, strict=True)
        ]

    def train(
        self, labels: Mapping[str, str | None], progress: Progress = ignore_progress
    ) -> Model:
        """Train a model, given each category's label by its name. None leaves a category out."""
        if len(self.leaves) == 1:
            raise InputError(notes.ONE_CATEGORY)
        labelled = _labelled(self.categories, labels)
        return train(self.calibration, self.space, labelled, self.preset, self.seed, progress)


def train(
    calibration: Calibration,
    space: FeatureSpace,
    labelled: Sequence[tuple[CategoryWithImages, str]],
    preset: Preset,
    seed: int,
    progress: Progress,
) -> Model:
    """Train a model on the given categories, each with its label."""
    if lost := [f"{c.name} ({label})" for c, label in labelled if not len(c.frames)]:
        raise InputError(
            f"This version finds no usable face in the frames of {', '.join(lost)}, so the model "
            "cannot be trained again as it was. Find the categories again, or calibrate anew."
        )
    categories = [LabelledCategory(c.name, label, c.frames, c.weights) for c, label in labelled]
    amplitudes = apex_amplitudes(calibration, [(c.label, c.frames) for c in categories])
    return Model(
        recognisers=train_model(calibration, space, categories, preset, seed, progress),
        trained_categories=[
            TrainedCategory(name=c.name, label=label, frames=c.size, amplitude=amplitude)
            for (c, label), amplitude in zip(labelled, amplitudes, strict=True)
        ],
        images=np.concatenate([category.images for category, _ in labelled]),
        preset=preset.name,
        seed=seed,
        checksums=sorted({segment.recording for segment in calibration.segments}),
    )


def train_held(
    held: HeldCalibration,
    space: FeatureSpace | None,
    labels: Mapping[str, str | None],
    preset_name: str,
    seed: int,
) -> Model:
    """Train on a calibration that a model holds. Without a `space`, a new one is learnt."""
    calibration, preset = held.calibration(), PRESETS[preset_name]
    with progress_bar("Training") as progress:
        if space is None:
            relearning, progress = part_of(progress, 0, 2), part_of(progress, 1, 2)
            space, categories = relearn_space(
                calibration, held.categories, preset, seed, relearning
            )
            held = replace(held, categories=categories)
        labelled = _labelled(held.categories, labels)
        return replace(train(calibration, space, labelled, preset, seed, progress), held=held)


def relearn_space(
    calibration: Calibration,
    categories: Sequence[CategoryWithImages],
    preset: Preset,
    seed: int,
    progress: Progress,
) -> tuple[FeatureSpace, list[CategoryWithImages]]:
    """Learn a new feature space, and return it with the same categories placed in it.

    Their frames and images stay as they are.
    """
    trainer, _ = grow_tree(calibration, preset, seed, progress)
    return trainer.space, [
        replace(c, weights=trainer.train(c.frames).node.weights) if len(c.frames) else c
        for c in categories
    ]


def _labelled(
    categories: Sequence[CategoryWithImages], labels: Mapping[str, str | None]
) -> list[tuple[CategoryWithImages, str]]:
    return [(category, label) for category in categories if (label := labels.get(category.name))]
