"""The reference label of each calibration frame, from the most independent source that it has."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.ndimage import maximum_filter1d, minimum_filter1d

from engine.calibration import Calibration
from engine.evaluation.refit import NO_CATEGORY, NO_LABEL, TrainingInputs
from engine.features.pca import fit_pca
from engine.features.weak_labels import infer_weak_labels
from engine.runs import runs_of
from engine.types import BoolArray, IntArray

SOURCES = ("episodes", "takes", "held", "alternating", "categories")
"""The sources of a reference label, from the most independent to the least."""
TRANSITION = 2
"""Frames left unscored on each side of an inferred change of label."""
MAX_LAPSE = 2
"""The most frames of another label that can interrupt a take without splitting it."""


class ReferenceEpisode(NamedTuple):
    """A reference episode, from tick `start` up to, but not including, `end`."""

    start: int
    end: int
    label: str


@dataclass(frozen=True)
class GroundTruth:
    """The reference label of each calibration frame, and its source.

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
    """Return each calibration frame's reference label. `episodes` are keyed by recording.

    This uses all frames, but no fold's model is trained on the result.
    """
    calibration, known = inputs.calibration, inputs.labelling.labels
    pca = fit_pca(calibration, inputs.seed)
    weak_labels = infer_weak_labels(calibration, pca)
    named = np.append(codes_of(weak_labels.expressions, known), NO_LABEL)[weak_labels.names]
    for segment, frames in calibration.spans():
        if segment.expression in known:
            takes = [ReferenceEpisode(*take, segment.expression) for take in segment.takes or ()]
            marked, marks = episode_labels(segment.faces.ticks, takes, known)
            named[frames[marked]] = marks[marked]
    in_no_category = inputs.labelling.given == NO_CATEGORY
    labels = np.where(in_no_category, NO_LABEL, inputs.labelling.given)
    sources = np.full(len(labels), SOURCES.index("categories"))
    clear = ~pca.blinks
    # Keep the category's label where no recording is named after that label.
    by_name = (named != NO_LABEL) & np.isin(labels, [NO_LABEL, *np.unique(named)])

    for segment, frames in calibration.spans():
        own, source = frames[by_name[frames]], segment.pattern if segment.takes is None else "takes"
        labels[own], sources[own] = named[own], SOURCES.index(source)
        clear[frames] &= _steady(labels[frames], in_no_category[frames] & ~by_name[frames])
        clear[own] |= source == "held"
        if source == "alternating":
            clear[own] &= ~in_no_category[own]

        marked, marks = episode_labels(
            segment.faces.ticks, episodes.get(segment.recording, ()), known
        )
        own = frames[marked]
        labels[own], sources[own], clear[own] = marks[marked], SOURCES.index("episodes"), True
    return GroundTruth(labels, sources, clear & (labels != NO_LABEL))


def number_takes(calibration: Calibration, labels: IntArray) -> IntArray:
    """Return a number for each frame, shared by all frames of its take or stretch of rest."""
    takes = np.empty(len(labels), int)
    for _, frames in calibration.spans():
        for label in np.unique(labels[frames]):
            own = frames[labels[frames] == label]
            # By frame, not by tick: a face that was lost for a while is still in the same take.
            for start, end in runs_of(own, MAX_LAPSE):
                takes[own[(own >= start) & (own < end)]] = start
    return takes


def episode_labels(
    ticks: IntArray, episodes: Sequence[ReferenceEpisode], known: Sequence[str]
) -> tuple[BoolArray, IntArray]:
    """Return a mask of the ascending ticks in an episode, and each tick's index into `known`."""
    marked, labels = np.zeros(len(ticks), bool), np.full(len(ticks), NO_LABEL)
    for episode, code in zip(episodes, codes_of([e.label for e in episodes], known), strict=True):
        inside = slice(*np.searchsorted(ticks, (episode.start, episode.end)))
        marked[inside], labels[inside] = True, code
    return marked, labels


def codes_of(names: Sequence[str], known: Sequence[str]) -> IntArray:
    """Return each name's index in `known`, or `NO_LABEL` if it is not there."""
    return np.array([known.index(name) if name in known else NO_LABEL for name in names], int)


def _steady(labels: IntArray, passing: BoolArray) -> BoolArray:
    """Return a mask of the frames with no change of label within `TRANSITION` frames.

    The labels of `passing` frames are ignored, since those frames already form a margin.
    """
    window = 2 * TRANSITION + 1
    highest = maximum_filter1d(np.where(passing, labels.min(), labels), window)
    return highest == minimum_filter1d(np.where(passing, labels.max(), labels), window)
