"""The reference label of each calibration frame, from the most independent source that it has."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.ndimage import maximum_filter1d, minimum_filter1d

from engine.evaluation.refit import NO_LABEL, TrainingInputs
from engine.features.pca import fit_pca
from engine.features.weak_labels import infer_weak_labels
from engine.types import BoolArray, IntArray

SOURCES = ("episodes", "held", "alternating", "categories")
"""Most independent first."""
TRANSITION = 2
"""Frames left unscored on each side of an inferred change of label."""


class ReferenceEpisode(NamedTuple):
    """A reference episode, from tick `start` up to, but not including, `end`."""

    start: int
    end: int
    label: str


@dataclass(frozen=True)
class GroundTruth:
    """One entry for each calibration frame.

    Attributes:
        labels: index into the model's labels, or `NO_LABEL`.
        sources: index into `SOURCES`.
        clear: whether it has a label and is no blink or transition, and so can be scored.
    """

    labels: IntArray
    sources: IntArray
    clear: BoolArray


def find_ground_truth(
    inputs: TrainingInputs, episodes: Mapping[str, Sequence[ReferenceEpisode]]
) -> GroundTruth:
    """`episodes` are by recording. This uses all frames, but no fold's model is trained on it."""
    calibration, known = inputs.calibration, inputs.labelling.labels
    weak_labels = infer_weak_labels(calibration, fit_pca(calibration, inputs.seed))
    named = np.append(codes_of(weak_labels.expressions, known), NO_LABEL)[weak_labels.names]
    labels = inputs.labelling.given.copy()
    sources = np.full(len(labels), SOURCES.index("categories"))
    clear = ~weak_labels.blinks
    # Keep the category's label where no recording is named after that label.
    by_name = (named != NO_LABEL) & np.isin(labels, [NO_LABEL, *np.unique(named)])

    for segment, frames in calibration.spans():
        own = frames[by_name[frames]]
        labels[own], sources[own] = named[own], SOURCES.index(segment.pattern)
        clear[frames] &= _steady(labels[frames])
        clear[own] |= segment.pattern == "held"

        marked, marks = episode_labels(
            segment.faces.ticks, episodes.get(segment.recording, ()), known
        )
        own = frames[marked]
        labels[own], sources[own], clear[own] = marks[marked], SOURCES.index("episodes"), True
    return GroundTruth(labels, sources, clear & (labels != NO_LABEL))


def episode_labels(
    ticks: IntArray, episodes: Sequence[ReferenceEpisode], known: Sequence[str]
) -> tuple[BoolArray, IntArray]:
    """Which of the ascending ticks lie in an episode, and their indices into `known`."""
    marked, labels = np.zeros(len(ticks), bool), np.full(len(ticks), NO_LABEL)
    for episode, code in zip(episodes, codes_of([e.label for e in episodes], known), strict=True):
        inside = slice(*np.searchsorted(ticks, (episode.start, episode.end)))
        marked[inside], labels[inside] = True, code
    return marked, labels


def codes_of(names: Sequence[str], known: Sequence[str]) -> IntArray:
    return np.array([known.index(name) if name in known else NO_LABEL for name in names], int)


def _steady(labels: IntArray) -> BoolArray:
    window = 2 * TRANSITION + 1
    return maximum_filter1d(labels, window) == minimum_filter1d(labels, window)
