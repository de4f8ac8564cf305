"""Grow the category tree by splitting the nodes that still mix expressions."""

import numpy as np

from engine.calibration import Calibration
from engine.categories.nodes import Node, NodeTrainer, TrainedNode
from engine.errors import InputError
from engine.features.learning import learn_space
from engine.features.pca import PCABasis, fit_pca
from engine.features.space import FeatureSpace
from engine.features.takes import MIN_MOVEMENT
from engine.features.weak_labels import UNNAMED, VARIANTS, infer_weak_labels
from engine.labels import NEUTRAL
from engine.presets import Preset
from engine.types import BoolArray, IntArray, Progress, ignore_progress

MIN_GAIN = 0.007
"""The share of all variance that a cut must remove."""
FIRST_CUT = {"brightness": 1.7, "guided": 1.15}
"""The least gap for a cut at the root, as a multiple of the space's resolution.

With a smaller one, a recording of a single expression would be cut by head sway.
"""
STRAY_SHARE_OF_NAME = 0.15
STRAY_SHARE_OF_SEGMENT = 0.5
"""The shares of another name's frames, and of a segment's, above which a node is cut."""
STRAY_SHARE_OF_VARIANT = 0.06
"""The share of an expression's frames that two variants must each exceed to be cut apart."""
MAX_CATEGORIES, MAX_UNNAMED_CATEGORIES = 14, 12
"""The most categories that SOM cuts make. Cuts by name and by variant may add more."""
UNNAMED_GAP = 0.8
"""The least gap between unnamed categories, in units of noise.

That noise includes the differences between repeats of one expression.
"""
UNNAMED_TICKS = 10
"""The least gain of a cut between unnamed frames: that of parting this many by `UNNAMED_GAP`."""


def find_categories(
    calibration: Calibration, preset: Preset, seed: int, progress: Progress = ignore_progress
) -> tuple[FeatureSpace, Node]:
    """Return the subject's feature space and the root of their tree, deterministic for a seed."""
    trainer, root = grow_tree(calibration, preset, seed, progress)
    return trainer.space, root


def grow_tree(
    calibration: Calibration, preset: Preset, seed: int, progress: Progress = ignore_progress
) -> tuple[NodeTrainer, Node]:
    """Grow the category tree, and return the trainer that can add nodes to it, and its root."""
    pca = fit_pca(calibration, seed, lambda share: progress(0.25 * share))
    weak_labels = infer_weak_labels(calibration, pca)
    space = learn_space(calibration, pca, weak_labels, preset)
    progress(0.3)
    frames = np.flatnonzero(weak_labels.clear | (preset.categorised == "all frames"))
    trainer = NodeTrainer(calibration, space, weak_labels, preset, seed, pca.features(space))
    root = _Tree(trainer, pca, frames, progress).grow()
    progress(1.0)
    return trainer, root


def split_category(
    calibration: Calibration, space: FeatureSpace, frames: IntArray, preset: Preset, seed: int
) -> tuple[Node, Node]:
    """Split a category in two on request, however small the gain."""
    if len(frames) < 2:
        raise InputError("This category has only one frame, so it cannot be split.")
    frames = np.sort(frames)
    weak_labels = infer_weak_labels(calibration, fit_pca(calibration, seed))
    trainer = NodeTrainer(calibration, space, weak_labels, preset, seed)
    left = trainer.train(frames).left
    if left is None:
        raise InputError("This category's frames all look the same, so it cannot be split.")
    return trainer.train(frames[left]).node, trainer.train(frames[~left]).node


class _Tree:
    def __init__(
        self, trainer: NodeTrainer, pca: PCABasis, frames: IntArray, progress: Progress
    ) -> None:
        self.trainer, self.weak_labels, self.progress = trainer, trainer.weak_labels, progress
        self.pca, self.root = pca, trainer.train(frames)
        self.leaves = [self.root]
        self.limit = MAX_CATEGORIES
        if self.root.is_unnamed and not self.weak_labels.expressions:
            self.limit = MAX_UNNAMED_CATEGORIES

    def grow(self) -> Node:
        while len(self.leaves) < self.limit and (worthy := self._worth_cutting()):
            best = max(worthy, key=lambda leaf: leaf.gain)
            assert best.left is not None
            self._split(best, best.left)
        self._give_every_name_a_category()
        for leaf in list(self.leaves):
            self._separate_variants(leaf)
        return self.root.node

    def _split(self, leaf: TrainedNode, left: BoolArray) -> None:
        first, second = (self.trainer.train(leaf.node.frames[side]) for side in (left, ~left))
        leaf.node.children = (first.node, second.node)
        self.leaves = [*(other for other in self.leaves if other is not leaf), first, second]
        self.progress(0.3 + 0.65 * min(len(self.leaves) / self.limit, 1))

    def _worth_cutting(self) -> list[TrainedNode]:
        """Return the leaves that are worth cutting.

        Those that mix names go first, so that light and pose cannot use up the limit.
        """
        cuttable = [leaf for leaf in self.leaves if leaf.left is not None]
        mixed = [leaf for leaf in cuttable if self._mixes_names(leaf.node)]
        return mixed or [leaf for leaf in cuttable if self._is_varied(leaf)]

    def _is_varied(self, leaf: TrainedNode) -> bool:
        if self.weak_labels.has_name(NEUTRAL, leaf.node.frames).all():
            return False
        if leaf.is_unnamed:
            is_clear = leaf.gap > UNNAMED_GAP and leaf.gain > UNNAMED_TICKS * UNNAMED_GAP**2
            return is_clear and (leaf is not self.root or self._moves_at_all())
        space = self.trainer.space
        smallest_gap = space.resolution * (FIRST_CUT[space.descriptor] if leaf is self.root else 1)
        return leaf.gap > smallest_gap and leaf.gain > MIN_GAIN * self.root.scatter

    def _moves_at_all(self) -> bool:
        """Return whether the root's two sides differ by more than head sway.

        It measures on the unguided axes, whose scale does not depend on the footage.
        """
        assert self.root.left is not None
        rows = self.pca.rows[self.root.node.frames]
        change = rows[self.root.left].mean(axis=0) - rows[~self.root.left].mean(axis=0)
        return bool(np.linalg.norm(change @ self.pca.unguided_axes()) > MIN_MOVEMENT)

    def _mixes_names(self, node: Node) -> bool:
        if node.suggestion is None:
            return False
        weak_labels, segment_of = self.weak_labels, self.trainer.calibration.segment_of
        named = node.frames[(weak_labels.settled & (weak_labels.names != UNNAMED))[node.frames]]
        strays = named[~weak_labels.has_name(node.suggestion, named)]
        # The share of a segment matters when a short one was added to correct a mistake.
        segments, counts = np.unique(segment_of[strays], return_counts=True)
        return bool(
            np.any(weak_labels.votes(strays) > STRAY_SHARE_OF_NAME * weak_labels.totals)
            or np.any(counts > STRAY_SHARE_OF_SEGMENT * np.bincount(segment_of)[segments])
        )

    def _give_every_name_a_category(self) -> None:
        """Split off, by its weak label, each expression that no category suggests yet."""
        weak_labels = self.weak_labels
        for _ in weak_labels.expressions:
            suggested = {leaf.node.suggestion for leaf in self.leaves}
            missing = [i for i, name in enumerate(weak_labels.expressions) if name not in suggested]
            if not missing:
                return
            leaf = max(
                self.leaves, key=lambda leaf: weak_labels.votes(leaf.node.frames)[missing[0]]
            )
            self._split(leaf, weak_labels.names[leaf.node.frames] == missing[0])

    def _separate_variants(self, leaf: TrainedNode) -> None:
        frames, name = leaf.node.frames, leaf.node.suggestion
        if name is None:
            return
        own = self.weak_labels.has_name(name, frames)
        everywhere = self.weak_labels.totals[self.weak_labels.expressions.index(name)]
        for variant in range(1, VARIANTS):
            apart = own & (self.weak_labels.variants[frames] == variant)
            if min(apart.sum(), (own & ~apart).sum()) > STRAY_SHARE_OF_VARIANT * everywhere:
                self._split(leaf, ~apart)
                self._separate_variants(self.leaves[-2])
                return
