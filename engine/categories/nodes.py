"""The nodes of the category tree, and the training of the five-unit SOM of each."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from sklearn.metrics.pairwise import euclidean_distances

from engine.calibration import Calibration
from engine.features.sampling import spread, unusual_sample
from engine.features.slowness import slow_part, timeline
from engine.features.space import FeatureSpace, chunks
from engine.features.weak_labels import UNNAMED, WeakLabels
from engine.maps.som import SOM, neighbour_correlations, weakest_link, widest_gap
from engine.presets import Preset
from engine.types import BoolArray, FloatArray, IntArray

SAMPLE = 1500
RECIPE_FRAMES = 12  # more would blur a face that moves, and take longer to blend
EXAMPLES = 8
LONG_ENOUGH = 150
"""The most unnamed frames that a side of a cut counts for, so rest cannot outweigh rare faces."""
CUTS = {"lowest correlation": weakest_link, "widest gap": widest_gap}


@dataclass(eq=False)
class Node:
    """A set of calibration frames and the five SOM units trained on them.

    A leaf is a category. Inner nodes carry the same fields, so that siblings can be merged.

    Attributes:
        frames: calibration frame numbers, ascending.
        weights: (5, features) the representatives.
        counts: (5,) frames won by each.
        correlations: (4,) between neighbouring representatives.
        recipes: for each representative, the frames and shares whose blend is its picture.
        examples: up to 8 typical frames, spread over recordings and repetitions.
        suggestion: the commonest name among the frames, if they have one.
    """

    frames: IntArray
    weights: FloatArray
    counts: IntArray
    correlations: FloatArray
    recipes: list[tuple[IntArray, FloatArray]]
    examples: IntArray
    suggestion: str | None
    children: tuple["Node", "Node"] | None = None

    def leaves(self) -> Iterator["Node"]:
        """Yield the categories at or under this node, left to right."""
        if self.children is None:
            yield self
        else:
            for child in self.children:
                yield from child.leaves()


@dataclass(frozen=True)
class TrainedNode:
    """A node, and the split that its SOM proposes.

    Attributes:
        left: which of the node's frames fall before the cut; None when one unit won them all.
        gap: the distance between the two sides' means.
        gain: the summed squared distance that the cut removes.
        scatter: the frames' summed squared distance from their mean.
        is_unnamed: whether it was trained as footage that names no expression.
    """

    node: Node
    left: BoolArray | None
    gap: float
    gain: float
    scatter: float
    is_unnamed: bool


class NodeTrainer:
    """Trains a node on any set of frames. `cached` holds the features of all frames, if known.

    Blinks and transitions are assigned to units, but not trained on. Where most frames have no
    name, the guided space's features are first averaged over time, which evens out speech.
    """

    def __init__(
        self,
        calibration: Calibration,
        space: FeatureSpace,
        weak_labels: WeakLabels,
        preset: Preset,
        seed: int,
        cached: FloatArray | None = None,
    ) -> None:
        self.calibration, self.space, self.weak_labels = calibration, space, weak_labels
        self.preset, self.seed = preset, seed
        self._cached = cached

    def features(self, frames: IntArray) -> FloatArray:
        if self._cached is None:
            return self.space.transform_frames(self.calibration, frames)
        return self._cached[frames]

    def train(self, frames: IntArray) -> TrainedNode:
        is_steady = self.weak_labels.settled[frames]
        steady = np.flatnonzero(is_steady) if is_steady.any() else np.arange(len(frames))
        is_unnamed = self.space.axes is not None and self._is_mostly_unnamed(frames)
        chosen: IntArray
        if is_unnamed:
            slow = slow_part(self.features(frames), timeline(self.calibration, frames))
            chosen = steady[unusual_sample(slow[steady], SAMPLE, np.random.default_rng(self.seed))]
            rows, parts = slow[chosen], iter([slow])
        else:
            chosen = spread(steady, SAMPLE)
            rows, parts = self.features(frames[chosen]), map(self.features, chunks(frames))
        sample = frames[chosen]
        som = SOM(n_steps=self.preset.som_steps, init=self.preset.som_init, random_state=self.seed)
        som.fit(rows)
        winners = np.concatenate([som.predict(part) for part in parts])
        node = Node(
            frames=frames,
            weights=som.weights_.astype(np.float32),
            counts=np.bincount(winners, minlength=len(som.weights_)),
            correlations=neighbour_correlations(som.weights_),
            recipes=[_recipe(sample, shares) for shares in som.mixture_],
            examples=self._examples(sample, rows),
            suggestion=self._suggestion(frames),
        )
        scatter = float(rows.var(axis=0).sum()) * len(steady)
        if np.count_nonzero(som.counts_) < 2:
            return TrainedNode(node, None, 0.0, 0.0, scatter, is_unnamed)
        cut = CUTS[self.preset.cut](som.weights_, som.counts_)
        before, left = som.labels_ <= cut, winners <= cut
        gap = float(np.linalg.norm(rows[before].mean(axis=0) - rows[~before].mean(axis=0)))
        if is_unnamed:
            sizes = np.minimum(np.bincount(left[steady]), LONG_ENOUGH)
            weight = sizes.prod() / sizes.sum()
        else:
            weight = before.var() * len(steady)
        return TrainedNode(node, left, gap, gap**2 * float(weight), scatter, is_unnamed)

    def _is_mostly_unnamed(self, frames: IntArray) -> bool:
        return bool(np.mean(self.weak_labels.names[frames] == UNNAMED) > 0.5)

    def _suggestion(self, frames: IntArray) -> str | None:
        votes = self.weak_labels.votes(frames)
        # Suggest nothing for a mostly unnamed node, unless it holds most frames of some name.
        named_share = np.mean(self.weak_labels.names[frames] != UNNAMED)
        if named_share < 0.1 and np.all(2 * votes <= self.weak_labels.totals):
            return None
        return self.weak_labels.expressions[votes.argmax()]

    def _examples(self, frames: IntArray, rows: FloatArray) -> IntArray:
        """Return the most typical frame of each of several stretches of time."""
        distances = euclidean_distances(rows, np.median(rows, axis=0, keepdims=True))[:, 0]
        usual = np.flatnonzero(distances <= np.quantile(distances, 0.8))
        if len(usual) < EXAMPLES:
            usual = np.arange(len(frames))
        stretches = np.array_split(usual, min(EXAMPLES, len(usual)))
        return frames[[stretch[distances[stretch].argmin()] for stretch in stretches]]


def _recipe(frames: IntArray, shares: FloatArray) -> tuple[IntArray, FloatArray]:
    largest = np.argsort(-shares, kind="stable")[:RECIPE_FRAMES]
    largest = largest[shares[largest] > 0]
    return frames[largest], shares[largest] / shares[largest].sum()
