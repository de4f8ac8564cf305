"""Two ways of making one expression, such as a closed smile and an open one."""

import numpy as np
from scipy.cluster.hierarchy import cut_tree, linkage
from scipy.spatial.distance import cdist, pdist

from engine.types import BoolArray, FloatArray, IntArray

MIN_REPETITION_TICKS = 3
MIN_GAP = 5.0
"""Between the two ways, in units of noise."""
SEPARATION = 1.6
"""How many times further apart the two ways must be than repetitions made the same way."""


def second_variant(rows: FloatArray, repetitions: IntArray) -> BoolArray:
    """Which of an expression's frames, (n, features) in units of noise, show a second variant.

    None do, unless each variant is repeated: one odd repetition is no habit.
    """
    none = np.zeros(len(rows), bool)
    numbers, index, lengths = np.unique(repetitions, return_inverse=True, return_counts=True)
    is_long = lengths >= MIN_REPETITION_TICKS
    if is_long.sum() < 4:
        return none
    medians = np.array([np.median(rows[repetitions == number], axis=0) for number in numbers])
    second = cut_tree(linkage(medians[is_long], "ward"), 2)[:, 0] == 1
    one, other = medians[is_long][~second], medians[is_long][second]
    if min(len(one), len(other)) < 2:
        return none
    within = np.concatenate([pdist(one), pdist(other)]).mean()
    if cdist(one, other).mean() < max(SEPARATION * within, MIN_GAP):
        return none
    return (cdist(medians, [one.mean(axis=0), other.mean(axis=0)]).argmin(axis=1) == 1)[index]
