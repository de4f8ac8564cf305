"""The stability of categories and labels across random seeds."""

from dataclasses import replace
from itertools import combinations
from typing import TypedDict

import numpy as np
from sklearn.metrics import adjusted_rand_score

from engine.evaluation.refit import NO_CATEGORY, TrainingInputs
from engine.types import IntArray, Progress, ignore_progress, part_of

SEEDS = 5


class RandIndex(TypedDict):
    """The adjusted Rand index over all pairs of seeds: 1 when they agree, near 0 by chance."""

    mean: float
    lowest: float


class Stability(TypedDict):
    seeds: list[int]
    category_counts: list[int]
    categories: RandIndex
    labels: RandIndex


def measure_stability(inputs: TrainingInputs, progress: Progress = ignore_progress) -> Stability:
    """Find the categories with each of `SEEDS` seeds, and return how well they agree."""
    seeds = [(inputs.seed + step) % 2**32 for step in range(SEEDS)]
    categories, labels = np.full((2, SEEDS, len(inputs.calibration)), NO_CATEGORY)
    for row, seed in enumerate(seeds):
        _, leaves = replace(inputs, seed=seed).find_leaves(part_of(progress, row, SEEDS))
        for number, leaf in enumerate(leaves):
            categories[row, leaf.frames] = number
            labels[row, leaf.frames] = inputs.labelling.label_for(leaf)
    return Stability(
        seeds=seeds,
        category_counts=(categories.max(axis=1) + 1).tolist(),
        categories=_rand_index(categories),
        labels=_rand_index(labels),
    )


def _rand_index(groupings: IntArray) -> RandIndex:
    pairs = [float(adjusted_rand_score(a, b)) for a, b in combinations(groupings, 2)]
    return RandIndex(mean=float(np.mean(pairs)), lowest=min(pairs))
