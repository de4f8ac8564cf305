"""Weak labels: each calibration frame's expression, inferred from its recording's name."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.cluster.hierarchy import cut_tree, linkage
from scipy.spatial.distance import cdist, pdist

from engine.calibration import Calibration
from engine.features.alternation import ONSET, strengths
from engine.features.pca import PCABasis, scatter, whitening
from engine.labels import NEUTRAL
from engine.runs import runs_of
from engine.types import BoolArray, FloatArray, IntArray

UNNAMED = -1
REST, APEX = 0.25, 0.75
"""Between these fractions of the distance from rest to apex, a frame is a transition."""
REST_WEIGHT = 4.0
"""The weight of the covariance seen at rest, relative to the simulated noise."""

MIN_REPETITION_TICKS = 3
MIN_GAP = 5.0
"""The least distance between two variants, in noise standard deviations."""
SEPARATION = 1.6
"""The least ratio of the distance between variants to the distance within them."""


@dataclass(frozen=True)
class WeakLabels:
    """The arrays have one entry per calibration frame.

    Attributes:
        expressions: the names in use, sorted.
        names: index into `expressions`, or `UNNAMED`.
        blinks: whether the frame is caught in a blink.
        settled: whether it is neither a blink nor a transition.
        variants: whether it shows the second variant of its expression, such as an open smile.
        repetitions: a number for each unbroken run of one name in one segment.
        takes: for each segment, the ticks at which its expression starts and ends.
    """

    expressions: tuple[str, ...]
    names: IntArray
    blinks: BoolArray
    settled: BoolArray
    variants: BoolArray
    repetitions: IntArray
    takes: tuple[list[tuple[int, int]], ...] = ()

    @cached_property
    def totals(self) -> IntArray:
        """The number of frames with each name."""
        return self.votes(np.arange(len(self.names)))

    def has_name(self, name: str, frames: IntArray) -> BoolArray:
        """Which of the frames have this name."""
        return np.isin(self.names[frames], np.flatnonzero(np.array(self.expressions, str) == name))

    def votes(self, frames: IntArray) -> IntArray:
        """The number of these frames with each name."""
        names = self.names[frames]
        return np.bincount(names[names != UNNAMED], minlength=len(self.expressions))


def infer_weak_labels(calibration: Calibration, pca: PCABasis) -> WeakLabels:
    """Name every frame: by its segment, or neutral where an alternating segment is at rest."""
    spans = list(calibration.spans())
    blinks = pca.blinks
    strength = strengths(calibration, pca)
    for segment, frames in spans:
        if segment.takes is not None:
            ticks = calibration.ticks[frames]
            strength[frames] = 0
            for start, end in segment.takes:
                strength[frames[(ticks >= start) & (ticks < end)]] = 1
    resting = strength < ONSET
    takes = tuple(
        runs_of(calibration.ticks[(calibration.segment_of == number) & ~resting], bridge=2)
        for number in range(len(calibration.segments))
    )

    in_use = {segment.expression for segment, _ in spans if segment.expression}
    expressions = tuple(sorted(in_use | ({NEUTRAL} if resting.any() else set())))
    names = np.full(len(calibration), UNNAMED)
    for segment, frames in spans:
        if segment.expression:
            names[frames] = expressions.index(segment.expression)
    if resting.any():
        names[resting] = expressions.index(NEUTRAL)

    changes = (np.diff(names, prepend=0) != 0) | (np.diff(calibration.segment_of, prepend=0) != 0)
    repetitions = np.cumsum(changes)
    # Repetitions differ in strength, so each is measured against its own peak.
    peaks = np.zeros(repetitions[-1] + 1)
    np.maximum.at(peaks, repetitions, np.minimum(strength, 1))
    settled = ~blinks & np.where(resting, strength < REST, strength > APEX * peaks[repetitions])
    is_neutral = names == expressions.index(NEUTRAL) if NEUTRAL in expressions else resting
    variants = _variants(pca, names, repetitions, is_neutral & settled)
    return WeakLabels(expressions, names, blinks, settled, variants, repetitions, takes)


def _variants(
    pca: PCABasis, names: IntArray, repetitions: IntArray, at_rest: BoolArray
) -> BoolArray:
    # Estimate noise from frames at rest only, or a variant would itself count as noise.
    rest = pca.rows[at_rest]
    seen = scatter(rest - rest.mean(axis=0)) if len(rest) else 0
    white = whitening(REST_WEIGHT * seen + pca.noise)
    variants = np.zeros(len(names), bool)
    for name in set(names) - {UNNAMED, *names[at_rest]}:
        own = names == name
        variants[own] = second_variant(pca.rows[own] @ white, repetitions[own])
    return variants


def second_variant(rows: FloatArray, repetitions: IntArray) -> BoolArray:
    """Which of an expression's whitened frames, (n, features), show a second variant.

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
