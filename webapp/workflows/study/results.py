"""Time per label and intensity, by stimulus and group. Only labels compare across people."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from engine.intervals import Estimate, estimate
from engine.predictions import METHODS
from engine.summary import Summary, pooled_intensity, pooled_share, summarise
from webapp.analyses.models import Analysis
from webapp.analyses.service import analyses_of
from webapp.markers.placement import markers_on
from webapp.messages import counted
from webapp.recordings.paths import recording_names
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
    label: str | None  # its share of the time with a familiar face; None for the mean intensity
    values: tuple[float, ...]  # one for each subject

    @property
    def estimate(self) -> Estimate:
        return _estimate(self.values)


_estimate = lru_cache(maxsize=4096)(estimate)


def consenting_subjects(study: Study) -> list[Subject]:
    """Those whose data may still be used."""
    return [subject for subject in subjects_of(study) if not subject.is_overdue]


def left_out_notice(study: Study) -> str | None:
    codes = [subject.code for subject in subjects_of(study) if subject.is_overdue]
    if not codes:
        return None
    return (
        f"Results and exports leave out {counted(len(codes), 'subject')} past their keep-until "
        f"date: {', '.join(codes)}."
    )


def observe(subject: Subject) -> list[Observation]:
    names = recording_names(subject)
    analyses = (a for a in analyses_of(subject).values() if not a.recording.is_posed)
    return [each for a in analyses for each in _observe(a, names.get(a.recording_id, ""))]


observations_of = until_changed(observe)


def _observe(analysis: Analysis, name: str) -> Iterator[Observation]:
    recording = analysis.recording
    shown = {WHOLE: np.ones(recording.ticks, bool)}
    for start, end, stimulus in markers_on(recording):
        shown.setdefault(stimulus, np.zeros(recording.ticks, bool))[start:end] = True
    for stimulus, during in shown.items():
        answers = analysis.answers.take(during[analysis.answers.ticks])
        counts = int(during.sum()), int(recording.is_damaged[during].sum())
        summaries = {m: summarise(answers, m, analysis.model.labels, *counts) for m in METHODS}
        yield Observation(name, recording.checksum, recording.visit, stimulus, summaries)


def visits_in(study: Study) -> list[str]:
    subjects = consenting_subjects(study)
    return sorted({seen.visit for s in subjects for seen in observations_of(s) if seen.visit})


def compare(
    study: Study,
    method: str,
    visit: str | None = None,
    observed: Mapping[Subject, list[Observation]] | None = None,
) -> list[Comparison]:
    """Each subject counts once, however many recordings they have."""
    if observed is None:
        observed = {subject: observations_of(subject) for subject in consenting_subjects(study)}
    labels = palette(study)
    values: dict[tuple[str, str], dict[str | None, list[float]]] = {}
    for subject, observations in observed.items():
        group = subject.group or NO_GROUP
        by_stimulus = defaultdict(list)
        for seen in observations:
            if visit in (None, seen.visit):
                by_stimulus[seen.stimulus].append(seen.summaries[method])
        for stimulus, summaries in by_stimulus.items():
            for label in (*labels, None):
                value = pooled_share(summaries, label) if label else pooled_intensity(summaries)
                if value is not None:
                    values.setdefault((stimulus, group), defaultdict(list))[label].append(value)
    stimuli = list(dict.fromkeys(stimulus for stimulus, _ in values))
    return [
        Comparison(stimulus, group, label, tuple(values[stimulus, group][label]))
        for stimulus, group in sorted(values, key=lambda key: (stimuli.index(key[0]), key[1]))
        for label in (*labels, None)
        if label in values[stimulus, group]
    ]
