"""Retraining on part of a calibration, with the researcher's labels carried over."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from engine.calibration import Calibration
from engine.categories import Node, find_categories, split_category
from engine.errors import InputError
from engine.features.space import FeatureSpace
from engine.model import LabelledCategory
from engine.presets import Preset
from engine.types import BoolArray, IntArray, Progress

NO_LABEL = -1
NO_CATEGORY = -2
MAX_SPLITS = 4


@dataclass(frozen=True)
class Labelling:
    """What the researcher decided, frame by frame.

    Attributes:
        labels: the model's labels.
        given: (frames,) index into `labels`, `NO_LABEL` in an excluded category, or `NO_CATEGORY`
            where the app put the frame in none, so that nobody decided anything.
        accepted: (frames,) whether that label was simply its category's suggestion.
    """

    labels: list[str]
    given: IntArray
    accepted: BoolArray

    @classmethod
    def of(
        cls,
        labels: list[str],
        frames: int,
        categories: Sequence[tuple[IntArray, str, str | None]],
        excluded: Sequence[IntArray] = (),
    ) -> Self:
        """Build a labelling from each kept category's (frames, label, suggestion).

        `excluded` holds the frames of each excluded category.
        """
        given, accepted = np.full(frames, NO_CATEGORY), np.zeros(frames, bool)
        for own in excluded:
            given[own] = NO_LABEL
        for own, label, suggestion in categories:
            given[own], accepted[own] = labels.index(label), label == suggestion
        return cls(labels, given, accepted)

    def label_for(self, node: Node) -> int:
        """Return the commonest decision among the frames of a new category."""
        votes = self.given[node.frames]
        # An accepted suggestion also depended on held-out frames, so use this node's own.
        if node.suggestion in self.labels:
            votes = np.where(self.accepted[node.frames], self.labels.index(node.suggestion), votes)
        votes = votes[votes != NO_CATEGORY]
        if not len(votes):
            return (
                self.labels.index(node.suggestion) if node.suggestion in self.labels else NO_LABEL
            )
        choices, counts = np.unique(votes, return_counts=True)
        return int(choices[counts.argmax()])


@dataclass(frozen=True)
class TrainingInputs:
    """The inputs from which a model can be trained again."""

    calibration: Calibration
    labelling: Labelling
    preset: Preset
    seed: int

    def keeping(self, kept: BoolArray) -> Self:
        """Return the inputs restricted to the `kept` frames."""
        old = self.labelling
        labelling = Labelling(old.labels, old.given[kept], old.accepted[kept])
        return replace(self, calibration=self.calibration.keeping(kept), labelling=labelling)

    def find_leaves(self, progress: Progress) -> tuple[FeatureSpace, list[Node]]:
        """Find a new space and its categories, split further where a label would be lost."""
        space, root = find_categories(self.calibration, self.preset, self.seed, progress)
        leaves, given = list(root.leaves()), self.labelling.given
        chosen = set(given[~self.labelling.accepted]) - {NO_LABEL, NO_CATEGORY}
        for _ in range(MAX_SPLITS):
            lost = list(chosen - {self.labelling.label_for(leaf) for leaf in leaves})
            if not lost:
                break
            leaf = max(leaves, key=lambda leaf: np.isin(given[leaf.frames], lost).sum())
            try:
                parts = split_category(self.calibration, space, leaf.frames, self.preset, self.seed)
            except InputError:
                break
            leaves = [*(other for other in leaves if other is not leaf), *parts]
        return space, leaves

    def labelled(self, leaves: Sequence[Node]) -> list[LabelledCategory]:
        """Return the leaves as labelled categories, without what the researcher excluded."""
        labelling = self.labelling
        return [
            LabelledCategory(
                str(number),
                labelling.labels[label],
                leaf.frames[labelling.given[leaf.frames] != NO_LABEL],
                leaf.weights,
            )
            for number, leaf in enumerate(leaves)
            if (label := labelling.label_for(leaf)) != NO_LABEL
        ]
