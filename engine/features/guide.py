"""What the recordings' names say about each calibration frame."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.ndimage import median_filter
from sklearn.metrics.pairwise import euclidean_distances

from engine.calibration import Calibration, Segment
from engine.features.sampling import spread
from engine.features.survey import Survey
from engine.labels import NEUTRAL
from engine.types import BoolArray, FloatArray, IntArray

UNNAMED = -1
ONSET = 0.45
"""The share of the way from rest to apex at which a face starts to count as its expression."""
APEX = 0.75
REST = 0.25
SHORTEST_ALTERNATION = 5
"""Frames. A shorter segment, such as a still, has no room for both rest and expression."""
SMALLEST_MOVEMENT = 4.0
"""Between rest and apex, in units of noise. Less than this is a face that never moved."""
SAMPLE = 300


@dataclass(frozen=True)
class Guide:
    """One entry per calibration frame, `expressions` aside.

    Attributes:
        expressions: the names in use, sorted.
        names: index into `expressions`, or `UNNAMED`.
        blinks: whether the frame is caught in a blink.
        settled: neither in a blink nor on the way between rest and apex.
        repetitions: a number shared by each unbroken run of one name in one segment.
    """

    expressions: tuple[str, ...]
    names: IntArray
    blinks: BoolArray
    settled: BoolArray
    repetitions: IntArray

    @cached_property
    def totals(self) -> IntArray:
        """How many of all the frames bear each name."""
        return self.votes(np.arange(len(self.names)))

    def bears(self, name: str, frames: IntArray) -> BoolArray:
        """Which of the frames bear this name."""
        return np.isin(self.names[frames], np.flatnonzero(np.array(self.expressions, str) == name))

    def votes(self, frames: IntArray) -> IntArray:
        """How many of the frames bear each name."""
        names = self.names[frames]
        return np.bincount(names[names != UNNAMED], minlength=len(self.expressions))


def read_guide(calibration: Calibration, survey: Survey) -> Guide:
    """Name every frame: by its segment, or neutral where an alternating segment is at rest."""
    spans = list(calibration.spans())
    blinks = survey.blinks
    strength = _strengths(calibration, survey)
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
    settled = ~blinks & ((strength < REST) | (strength > APEX))
    return Guide(expressions, names, blinks, settled, np.cumsum(changes))


def _alternates(segment: Segment) -> bool:
    return (
        segment.pattern == "alternating"
        and segment.expression not in (None, NEUTRAL)
        and len(segment.faces) >= SHORTEST_ALTERNATION
    )


def _strengths(calibration: Calibration, survey: Survey) -> FloatArray:
    """Each frame's way from rest (0) to its segment's apex (1); 1 outside alternating segments."""
    strength = np.ones(len(calibration))
    alternating = [span for span in calibration.spans() if _alternates(span[0])]
    if not alternating:
        return strength

    features = survey.rows @ survey.unguided_axes()

    def sample(frames: IntArray) -> FloatArray:
        return features[spread(frames[~survey.blinks[frames]], SAMPLE)]

    places = _where_rest_is_seen(calibration)
    references = {name: sample(frames) for name, frames in places.items()}
    for segment, frames in alternating:
        rows = sample(frames)
        others = [seen for name, seen in references.items() if name != segment.expression]
        # With nothing to compare with, trust that a recording starts before its first expression.
        rest, apex = _rest_and_apex(rows, others or [rows[:3]])
        line = apex - rest
        if np.linalg.norm(line) < SMALLEST_MOVEMENT:
            continue
        along = median_filter((features[frames] - rest) @ line / (line @ line), 3, mode="nearest")
        if along.max() > ONSET:
            strength[frames] = along
    return strength


def _where_rest_is_seen(calibration: Calibration) -> dict[str | None, IntArray]:
    """By expression, the frames of the neutral and the alternating segments."""
    found: dict[str | None, list[IntArray]] = {}
    for segment, frames in calibration.spans():
        if segment.expression == NEUTRAL or _alternates(segment):
            found.setdefault(segment.expression, []).append(frames)
    return {name: np.concatenate(parts) for name, parts in found.items()}


def _rest_and_apex(rows: FloatArray, others: list[FloatArray]) -> tuple[FloatArray, FloatArray]:
    """The two ends of a segment's movement. Rest is the end that other expressions share."""
    strangeness = np.mean([euclidean_distances(rows, seen).min(axis=1) for seen in others], axis=0)
    low, high = np.quantile(strangeness, [0.2, 0.8])
    rest, apex = rows[strangeness <= low].mean(axis=0), rows[strangeness >= high].mean(axis=0)
    # Each end is then taken from all its repetitions, not only from the most extreme.
    for _ in range(3):
        along = (rows - rest) @ (apex - rest)
        middle = np.sum((apex - rest) ** 2) / 2
        near, far = along[along < middle], along[along >= middle]
        if not len(near) or not len(far):
            break
        rest = rows[along <= np.quantile(near, 0.7)].mean(axis=0)
        apex = rows[along >= np.quantile(far, 0.3)].mean(axis=0)
    return rest, apex
