"""Weak labels: each calibration frame's expression, inferred from its recording's name."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.cluster.hierarchy import cut_tree, linkage
from scipy.spatial.distance import cdist, pdist

from engine.calibration import Calibration
from engine.features.pca import PCABasis, scatter
from engine.features.takes import Phase, find_takes
from engine.labels import NEUTRAL
from engine.types import BoolArray, FloatArray, IntArray

UNNAMED = -1
VARIANTS = 3
"""The number of variants of an expression: the usual one, a repeated second one, and odd takes."""
REST_WEIGHT = 4.0
"""The weight of the covariance seen at rest, relative to the simulated noise."""

MIN_REPETITION_TICKS = 3
MIN_GAP = 5.0
"""The least distance between two variants, in noise standard deviations."""
SEPARATION = 1.45
"""The least ratio of the distance between variants to the distance within them."""


@dataclass(frozen=True)
class WeakLabels:
    """The inferred expression of each calibration frame. Arrays have one entry per frame.

    Attributes:
        expressions: the names in use, sorted.
        names: index into `expressions`, or `UNNAMED`.
        clear: whether the frame is at rest or at an apex.
        settled: whether it is also no blink.
        variants: which of the `VARIANTS` of its expression it shows, such as an open smile.
        repetitions: a number for each unbroken run of one name in one segment.
        takes: for each segment, the ticks at which its expression starts and ends.
    """

    expressions: tuple[str, ...]
    names: IntArray
    clear: BoolArray
    settled: BoolArray
    variants: IntArray
    repetitions: IntArray
    takes: tuple[list[tuple[int, int]], ...]

    @cached_property
    def totals(self) -> IntArray:
        """The number of clear frames with each name."""
        return self.votes(np.flatnonzero(self.clear))

    def has_name(self, name: str, frames: IntArray) -> BoolArray:
        """Return a mask of the frames that have this name."""
        return np.isin(self.names[frames], np.flatnonzero(np.array(self.expressions, str) == name))

    def votes(self, frames: IntArray) -> IntArray:
        """Return the number of these frames with each name."""
        names = self.names[frames]
        return np.bincount(names[names != UNNAMED], minlength=len(self.expressions))


def infer_weak_labels(calibration: Calibration, pca: PCABasis) -> WeakLabels:
    """Name every frame: by its segment, or neutral outside that segment's takes."""
    spans = list(calibration.spans())
    takes = find_takes(calibration, pca)
    resting = takes.phases == Phase.REST

    in_use = {s.expression for s, frames in spans if s.expression and takes.inside[frames].any()}
    expressions = tuple(sorted(in_use | ({NEUTRAL} if resting.any() else set())))
    neutral = expressions.index(NEUTRAL) if NEUTRAL in expressions else UNNAMED
    names = np.full(len(calibration), UNNAMED)
    for segment, frames in spans:
        if segment.expression in expressions:
            names[frames] = expressions.index(segment.expression)
    names[~takes.inside] = neutral

    changes = (np.diff(names, prepend=0) != 0) | (np.diff(calibration.segment_of, prepend=0) != 0)
    repetitions = np.cumsum(changes)
    clear = takes.phases != Phase.NEITHER
    settled = clear & ~pca.blinks
    at_rest = settled & (names == neutral) & (names != UNNAMED)
    usual = np.where(takes.phases == Phase.APEX, names, UNNAMED)
    second = _second_variants(pca, usual, repetitions, at_rest)
    variants = np.where(takes.phases == Phase.ODD_APEX, VARIANTS - 1, second)
    return WeakLabels(expressions, names, clear, settled, variants, repetitions, takes.ticks)


def _second_variants(
    pca: PCABasis, names: IntArray, repetitions: IntArray, at_rest: BoolArray
) -> BoolArray:
    # Estimate noise from frames at rest only, or a variant would itself count as noise.
    rest = pca.rows[at_rest]
    white = pca.whitening(REST_WEIGHT * scatter(rest - rest.mean(axis=0)) if len(rest) else 0)
    variants = np.zeros(len(names), bool)
    for name in set(names) - {UNNAMED, *names[at_rest]}:
        own = names == name
        variants[own] = second_variant(pca.rows[own] @ white, repetitions[own])
    return variants


def second_variant(rows: FloatArray, repetitions: IntArray) -> BoolArray:
    """Return a mask of an expression's whitened frames, (n, features), in a second variant.

    None do unless each variant has two repetitions, so that an outlier makes no variant.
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
