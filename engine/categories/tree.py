"""Grow the category tree: decide, in a person's stead, which nodes still mix expressions."""

import numpy as np

from engine.calibration import Calibration
from engine.categories.lines import Line, LineTrainer
from engine.categories.node import Node
from engine.errors import InputError
from engine.features.guide import UNNAMED, read_guide
from engine.features.learning import learn_space
from engine.features.space import FeatureSpace
from engine.features.survey import take_survey
from engine.labels import NEUTRAL
from engine.presets import Preset
from engine.types import BoolArray, IntArray, Progress, ignore_progress

MIN_GAIN = 0.007
"""The share of all variance that a cut must remove."""
FIRST_CUT = 1.7
"""Resolutions. With one expression there is no scale for the gain, and head sway would be cut."""
STRAY_SHARE_OF_NAME = 0.15
STRAY_SHARE_OF_SEGMENT = 0.5
"""A node is cut when more than either lies in it under another name's suggestion."""
STRAY_SHARE_OF_VARIANT = 0.06
"""Of an expression's frames. A category with more of both its variants is cut between them."""
MAX_CATEGORIES = 14
"""Where cutting lines ends. Missing names and variants may still add categories."""


def find_categories(
    calibration: Calibration, preset: Preset, seed: int, progress: Progress = ignore_progress
) -> tuple[FeatureSpace, Node]:
    """The subject's feature space and the root of their tree. A seed always gives the same."""
    trainer, root = grow_tree(calibration, preset, seed, progress)
    return trainer.space, root


def grow_tree(
    calibration: Calibration, preset: Preset, seed: int, progress: Progress = ignore_progress
) -> tuple[LineTrainer, Node]:
    """As `find_categories`, with the trainer that can make further nodes of the same tree."""
    survey = take_survey(calibration, seed, lambda share: progress(0.25 * share))
    guide = read_guide(calibration, survey)
    space = learn_space(calibration, survey, guide, preset)
    progress(0.3)
    frames = np.arange(len(calibration))
    trainer = LineTrainer(calibration, space, guide, preset, seed, survey.features(space))
    root = _Tree(trainer, frames, progress).grow()
    progress(1.0)
    return trainer, root


def split_category(
    calibration: Calibration, space: FeatureSpace, frames: IntArray, preset: Preset, seed: int
) -> tuple[Node, Node]:
    """Cut a category in two at the researcher's wish, however little that gains."""
    if len(frames) < 2:
        raise InputError("This category has only one frame, so it cannot be split.")
    frames = np.sort(frames)
    guide = read_guide(calibration, take_survey(calibration, seed))
    trainer = LineTrainer(calibration, space, guide, preset, seed)
    left = trainer.train(frames).left
    if left is None:
        raise InputError("This category's frames all look the same, so it cannot be split.")
    return trainer.train(frames[left]).node, trainer.train(frames[~left]).node


class _Tree:
    def __init__(self, trainer: LineTrainer, frames: IntArray, progress: Progress) -> None:
        self.trainer, self.guide, self.progress = trainer, trainer.guide, progress
        self.root = trainer.train(frames)
        self.leaves = [self.root]

    def grow(self) -> Node:
        while len(self.leaves) < MAX_CATEGORIES and (worthy := self._worth_cutting()):
            best = max(worthy, key=lambda line: line.gain)
            assert best.left is not None
            self._split(best, best.left)
        self._give_every_name_a_category()
        for line in list(self.leaves):
            self._separate_variants(line)
        return self.root.node

    def _split(self, line: Line, left: BoolArray) -> None:
        first, second = (self.trainer.train(line.node.frames[side]) for side in (left, ~left))
        line.node.children = (first.node, second.node)
        self.leaves = [*(leaf for leaf in self.leaves if leaf is not line), first, second]
        self.progress(0.3 + 0.65 * min(len(self.leaves) / MAX_CATEGORIES, 1))

    def _worth_cutting(self) -> list[Line]:
        """Mixed names come first, so that light and posture cannot use up the categories."""
        lines = [line for line in self.leaves if line.left is not None]
        mixed = [line for line in lines if self._mixes_names(line.node)]
        return mixed or [line for line in lines if self._is_varied(line)]

    def _is_varied(self, line: Line) -> bool:
        if self.guide.bears(NEUTRAL, line.node.frames).all():
            return False
        smallest_gap = self.trainer.space.resolution * (FIRST_CUT if line is self.root else 1)
        return line.gap > smallest_gap and line.gain > MIN_GAIN * self.root.scatter

    def _mixes_names(self, node: Node) -> bool:
        if node.suggestion is None:
            return False
        guide, segment_of = self.guide, self.trainer.calibration.segment_of
        named = node.frames[guide.settled[node.frames] & (guide.names[node.frames] != UNNAMED)]
        strays = named[~guide.bears(node.suggestion, named)]
        # The share of a segment matters when a short one was added to correct a mistake.
        segments, counts = np.unique(segment_of[strays], return_counts=True)
        return bool(
            np.any(guide.votes(strays) > STRAY_SHARE_OF_NAME * guide.totals)
            or np.any(counts > STRAY_SHARE_OF_SEGMENT * np.bincount(segment_of)[segments])
        )

    def _give_every_name_a_category(self) -> None:
        """Where the lines found no cut for an expression, cut by its name."""
        for _ in self.guide.expressions:
            suggested = {line.node.suggestion for line in self.leaves}
            missing = [i for i, name in enumerate(self.guide.expressions) if name not in suggested]
            if not missing:
                return
            line = max(self.leaves, key=lambda leaf: self.guide.votes(leaf.node.frames)[missing[0]])
            self._split(line, self.guide.names[line.node.frames] == missing[0])

    def _separate_variants(self, line: Line) -> None:
        frames, name = line.node.frames, line.node.suggestion
        if name is None:
            return
        own = self.guide.bears(name, frames)
        everywhere = self.guide.totals[self.guide.expressions.index(name)]
        second = self.guide.variants[frames] & own
        if min(second.sum(), (own & ~second).sum()) > STRAY_SHARE_OF_VARIANT * everywhere:
            self._split(line, ~second)
