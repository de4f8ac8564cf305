"""Two ways of making one expression, such as a closed smile and an open one."""

import numpy as np
from scipy.cluster.hierarchy import cut_tree, linkage
from scipy.spatial.distance import cdist, pdist

from engine.types import BoolArray, FloatArray, IntArray

SHORTEST_REPETITION = 3
SMALLEST_GAP = 0.4
"""A share of the space's resolution: repetitions that agree are stronger evidence than frames."""
SEPARATION = 1.4
"""How many times further apart the two ways must be than repetitions made the same way."""


def find_variants(rows: FloatArray, repetitions: IntArray, resolution: float) -> FloatArray | None:
    """The two ways' centres, (2, features), if at least two repetitions show each."""
    numbers, lengths = np.unique(repetitions, return_counts=True)
    numbers = numbers[lengths >= SHORTEST_REPETITION]
    if len(numbers) < 4:
        return None
    medians = np.array([np.median(rows[repetitions == number], axis=0) for number in numbers])
    second: BoolArray = cut_tree(linkage(medians, "ward"), 2)[:, 0] == 1
    one, other = medians[~second], medians[second]
    if min(len(one), len(other)) < 2:
        return None
    between = cdist(one, other).mean()
    within = np.concatenate([pdist(one), pdist(other)]).mean()
    if between < max(SEPARATION * within, SMALLEST_GAP * resolution):
        return None
    return np.array([one.mean(axis=0), other.mean(axis=0)])
