"""A study's tidy tables."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import chain, starmap

from engine.predictions import METHODS
from webapp.accounts.service import account_names
from webapp.analyses import tables
from webapp.analyses.models import Analysis
from webapp.analyses.service import analyses_of, trained_on
from webapp.csv_output import Cells, number, seconds, text, truth
from webapp.evaluations.service import held_out_accuracy
from webapp.labelling.service import current_tree
from webapp.markers.placement import markers_on, marks_on
from webapp.recordings.models import Recording
from webapp.recordings.paths import recording_names
from webapp.recordings.service import recordings_of
from webapp.studies.labels import palette
from webapp.studies.models import Study
from webapp.subjects.models import Subject
from webapp.training.service import is_stale, latest_model
from webapp.workflows.study.results import Observation, compare

Table = tuple[Sequence[str], Iterable[Cells]]

CONTEXT = ("group", "visit", "checksum")


def analyses_in(subjects: Iterable[Subject]) -> Iterator[tuple[Analysis, str]]:
    """With the recording's name. One subject at a time, so that memory does not grow."""
    for subject in subjects:
        names = recording_names(subject)
        for recording_id, analysis in analyses_of(subject).items():
            yield analysis, names[recording_id]


def tables_of(study: Study, observed: Mapping[Subject, list[Observation]]) -> dict[str, Table]:
    subjects = list(observed)
    used = {label for analysis, _ in analyses_in(subjects) for label in analysis.model.labels}
    labels = [label for label in palette(study) if label in used]
    return {
        "frames": (
            (*tables.frame_header(labels), *CONTEXT, "stimulus"),
            chain.from_iterable(_frames(a, labels, name) for a, name in analyses_in(subjects)),
        ),
        "episodes": (
            (*tables.EPISODE_COLUMNS, *CONTEXT),
            (
                (*row, *_context(analysis.recording))
                for analysis, name in analyses_in(subjects)
                for row in tables.episode_rows(analysis, name)
            ),
        ),
        "summary": (SUMMARY, chain.from_iterable(starmap(_summary, observed.items()))),
        "comparison": (COMPARISON, _comparison(study, observed)),
        "markers": (MARKERS, chain.from_iterable(map(_markers, subjects))),
        "labels": (LABELS, chain.from_iterable(map(_labels, subjects))),
        "recordings": (RECORDINGS, chain.from_iterable(map(_recordings, subjects))),
        "subjects": (SUBJECTS, map(_subject, subjects)),
    }


def _context(recording: Recording) -> Cells:
    return text(recording.subject.group), text(recording.visit), recording.checksum


def _frames(analysis: Analysis, labels: Sequence[str], name: str) -> Iterator[Cells]:
    recording = analysis.recording
    shown: list[list[str]] = [[] for _ in range(recording.ticks)]
    for marker in markers_on(recording):
        for names in shown[marker.start : marker.end]:
            names.append(marker.name)
    context = _context(recording)
    for place, row in enumerate(tables.frame_rows(analysis, labels, name)):
        yield (*row, *context, text("; ".join(shown[place // len(METHODS)])))


SUMMARY = (
    *("subject", "recording", "stimulus", "method", "status", "label"),
    *("duration_s", "share", "mean_intensity", *CONTEXT),
)


def _summary(subject: Subject, observations: list[Observation]) -> Iterator[Cells]:
    for seen in observations:
        context = (text(subject.group), text(seen.visit), seen.checksum)
        for method, summary in seen.summaries.items():
            key = (text(subject.code), text(seen.recording), text(seen.stimulus), method)
            for label, ticks in summary.by_label.items():
                figures = (
                    seconds(ticks),
                    number(summary.share(label)),
                    number(summary.intensity_by_label.get(label)),
                )
                yield (*key, "ok", text(label), *figures, *context)
            for status in ("unfamiliar", "no_face", "damaged"):
                yield (*key, status, "", seconds(getattr(summary, status)), "", "", *context)


COMPARISON = (
    "stimulus",
    "group",
    "method",
    "measure",
    "label",
    "subjects",
    "mean",
    "ci_low",
    "ci_high",
)


def _comparison(study: Study, observed: Mapping[Subject, list[Observation]]) -> Iterator[Cells]:
    for method in METHODS:
        for c in compare(study, method, observed=observed):
            measure, found = "share" if c.label else "intensity", c.estimate
            figures = map(number, (found.mean, found.low, found.high))
            yield (
                text(c.stimulus),
                text(c.group),
                method,
                measure,
                text(c.label),
                len(c.values),
                *figures,
            )


MARKERS = ("subject", "recording", "kind", "name", "start_s", "end_s", *CONTEXT)


def _markers(subject: Subject) -> Iterator[Cells]:
    names = recording_names(subject)
    for recording in recordings_of(subject):
        source = (text(subject.code), text(names[recording.id]))
        for kind, (start, end, name) in marks_on(recording):
            yield (*source, kind, text(name), seconds(start), seconds(end), *_context(recording))


LABELS = ("subject", "category", "frames", "final_label", "rater", "given", "label")


def _labels(subject: Subject) -> Iterator[Cells]:
    tree, names = current_tree(subject), account_names()
    for category in tree.categories if tree else []:
        final = None if category.excluded else category.label
        key = (text(subject.code), category.name, category.frame_count, text(final))
        given = [
            (text(names[each.rater_id]), each.kind, text(each.name)) for each in category.labels
        ]
        for cells in given or [("", "", "")]:
            yield (*key, *cells)


RECORDINGS = (
    *("subject", "recording", "length_s", "missing_s", "face_share"),
    *("analysed_by_model", "trained_on_s", "is_posed", *CONTEXT),
)


def _recordings(subject: Subject) -> Iterator[Cells]:
    analyses, names = analyses_of(subject), recording_names(subject)
    for r in recordings_of(subject):
        lengths = (seconds(r.ticks), f"{r.missing_seconds:.1f}", number(r.faces / max(r.ticks, 1)))
        use: Cells = ("", "")
        if analysis := analyses.get(r.id):
            trained = sum(end - start for start, end in trained_on(analysis))
            use = (analysis.model.number, seconds(trained))
        yield (
            text(subject.code),
            text(names[r.id]),
            *(lengths if r.reading else [""] * 3),
            *use,
            truth(r.is_posed),
            *_context(r),
        )


SUBJECTS = (
    *("subject", "group", "consent_date", "consent_scope", "keep_until"),
    *("model", "preset", "seed", "model_is_stale", "held_out_accuracy"),
)


def _subject(subject: Subject) -> Cells:
    consent = (subject.consent_date, text(subject.consent_scope), subject.keep_until)
    trained: Cells = [""] * 5
    if model := latest_model(subject):
        stale = truth(is_stale(model))
        trained = (model.number, model.preset, model.seed, stale, number(held_out_accuracy(model)))
    return (text(subject.code), text(subject.group), *consent, *trained)
