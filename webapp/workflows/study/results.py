"""Time per label and intensity, by stimulus and group. Only labels compare across people."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from engine.analysis.answers import METHODS
from engine.analysis.bootstrap import Estimate, estimate
from engine.analysis.summary import Summary, summarise
from webapp.analyses.models import Analysis, SpanKind
from webapp.analyses.service import analyses_of
from webapp.analyses.spans import spans_of
from webapp.studies.labels import palette
from webapp.studies.models import Study
from webapp.subjects.cache import until_changed
from webapp.subjects.models import Subject
from webapp.subjects.service import subjects_of

WHOLE, NO_GROUP = "(whole recording)", "(no group)"


@dataclass(frozen=True)
class Observation:
    """One recording, while one stimulus was on."""

    recording: str
    checksum: str
    visit: str | None
    stimulus: str
    summaries: dict[str, Summary]  # by method


@dataclass(frozen=True)
class Comparison:
    stimulus: str
    group: str
    label: str | None  # its share of the time; None for the mean intensity
    values: tuple[float, ...]  # one for each subject

    @property
    def estimate(self) -> Estimate:
        return _estimate(self.values)


_estimate = lru_cache(maxsize=4096)(estimate)


@until_changed
def observations_of(subject: Subject) -> list[Observation]:
    analyses = (a for a in analyses_of(subject).values() if not a.recording.is_posed)
    return [each for analysis in analyses for each in _observe(analysis)]


def _observe(analysis: Analysis) -> Iterator[Observation]:
    recording = analysis.recording
    shown = {WHOLE: np.ones(recording.ticks, bool)}
    for marker in spans_of(recording, SpanKind.MARKER):
        shown.setdefault(marker.name, np.zeros(recording.ticks, bool))[
            marker.start : marker.end
        ] = True
    for stimulus, during in shown.items():
        answers = analysis.answers.take(during[analysis.answers.ticks])
        counts = int(during.sum()), int(recording.is_damaged[during].sum())
        summaries = {m: summarise(answers, m, analysis.model.labels, *counts) for m in METHODS}
        yield Observation(recording.name, recording.checksum, recording.visit, stimulus, summaries)


def visits_in(study: Study) -> list[str]:
    return sorted({o.visit for s in subjects_of(study) for o in observations_of(s) if o.visit})


def compare(study: Study, method: str, visit: str | None = None) -> list[Comparison]:
    """Each subject counts once, however many recordings they have."""
    values: dict[tuple[str, str], dict[str | None, list[float]]] = {}
    for subject in subjects_of(study):
        group = subject.group or NO_GROUP
        by_stimulus = defaultdict(list)
        for seen in observations_of(subject):
            if visit in (None, seen.visit):
                by_stimulus[seen.stimulus].append(seen.summaries[method])
        for stimulus, summaries in by_stimulus.items():
            for label, value in _pooled(summaries).items():
                values.setdefault((stimulus, group), defaultdict(list))[label].append(value)
    stimuli = list(dict.fromkeys(stimulus for stimulus, _ in values))
    return [
        Comparison(stimulus, group, label, tuple(values[stimulus, group][label]))
        for stimulus, group in sorted(values, key=lambda key: (stimuli.index(key[0]), key[1]))
        for label in (*palette(study), None)
        if label in values[stimulus, group]
    ]


def _pooled(summaries: Sequence[Summary]) -> dict[str | None, float]:
    """Shares of the recognised time. A label that a person's model lacks is missing, not zero."""
    recognised = sum(summary.recognised for summary in summaries)
    if not recognised:
        return {}
    pooled: dict[str | None, float] = defaultdict(float)
    for summary in summaries:
        for label, ticks in summary.by_label.items():
            pooled[label] += ticks / recognised
            pooled[None] += ticks * summary.intensity_by_label.get(label, 0) / recognised
    return pooled
