"""What the recordings' names say about each calibration frame."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from engine.calibration import Calibration
from engine.features.alternation import ONSET, strengths
from engine.features.pca import PCABasis, scatter, whitening
from engine.features.variants import second_variant
from engine.labels import NEUTRAL
from engine.types import BoolArray, IntArray

UNNAMED = -1
REST, APEX = 0.25, 0.75
"""Between these shares of the way from rest to apex, a face is in passing."""
REST_WEIGHT = 4.0
"""Of the variation seen at rest, against the simulated noise."""


@dataclass(frozen=True)
class WeakLabels:
    """One entry per calibration frame, `expressions` aside.

    Attributes:
        expressions: the names in use, sorted.
        names: index into `expressions`, or `UNNAMED`.
        blinks: whether the frame is caught in a blink.
        settled: neither in a blink nor on the way between rest and apex.
        variants: whether the frame shows the second of two ways of making its expression.
        repetitions: a number for each unbroken run of one name in one segment.
    """

    expressions: tuple[str, ...]
    names: IntArray
    blinks: BoolArray
    settled: BoolArray
    variants: BoolArray
    repetitions: IntArray

    @cached_property
    def totals(self) -> IntArray:
        """How many of all the frames bear each name."""
        return self.votes(np.arange(len(self.names)))

    def has_name(self, name: str, frames: IntArray) -> BoolArray:
        """Which of the frames bear this name."""
        return np.isin(self.names[frames], np.flatnonzero(np.array(self.expressions, str) == name))

    def votes(self, frames: IntArray) -> IntArray:
        """How many of the frames bear each name."""
        names = self.names[frames]
        return np.bincount(names[names != UNNAMED], minlength=len(self.expressions))


def infer_weak_labels(calibration: Calibration, pca: PCABasis) -> WeakLabels:
    """Name every frame: by its segment, or neutral where an alternating segment is at rest."""
    spans = list(calibration.spans())
    blinks = pca.blinks
    strength = strengths(calibration, pca)
    resting = strength < ONSET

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
    return WeakLabels(expressions, names, blinks, settled, variants, repetitions)


def _variants(
    pca: PCABasis, names: IntArray, repetitions: IntArray, at_rest: BoolArray
) -> BoolArray:
    # The face at rest shows what posture and tracking do, and cannot hide a variant as noise.
    rest = pca.rows[at_rest]
    seen = scatter(rest - rest.mean(axis=0)) if len(rest) else 0
    white = whitening(REST_WEIGHT * seen + pca.noise)
    variants = np.zeros(len(names), bool)
    for name in set(names) - {UNNAMED, *names[at_rest]}:
        own = names == name
        variants[own] = second_variant(pca.rows[own] @ white, repetitions[own])
    return variants
