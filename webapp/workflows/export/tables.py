"""A study's tidy tables."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import chain

from engine.analysis.answers import METHODS
from webapp.accounts.service import account_names
from webapp.analyses import tables
from webapp.analyses.models import Analysis, SpanKind
from webapp.analyses.service import analyses_of, trained_on
from webapp.analyses.spans import spans_of
from webapp.csv_output import Cells, number, seconds, text, truth
from webapp.evaluations.service import held_out_accuracy
from webapp.labelling.service import current_tree
from webapp.recordings.models import Recording
from webapp.recordings.service import recordings_of
from webapp.studies.labels import palette
from webapp.studies.models import Study
from webapp.subjects.models import Subject
from webapp.subjects.service import subjects_of
from webapp.training.service import is_stale, latest_model
from webapp.workflows.study.results import compare, observations_of

Table = tuple[Sequence[str], Iterable[Cells]]

CONTEXT = ("group", "visit", "checksum")


def analyses_in(subjects: Sequence[Subject]) -> Iterator[Analysis]:
    """One subject at a time, so that memory does not grow with the study."""
    for subject in subjects:
        yield from analyses_of(subject).values()


def tables_of(study: Study) -> dict[str, Table]:
    subjects = subjects_of(study)
    used = {label for analysis in analyses_in(subjects) for label in analysis.model.labels}
    labels = [label for label in palette(study) if label in used]
    return {
        "frames": (
            (*tables.frame_header(labels), *CONTEXT, "stimulus"),
            chain.from_iterable(_frames(analysis, labels) for analysis in analyses_in(subjects)),
        ),
        "episodes": (
            (*tables.EPISODE_COLUMNS, *CONTEXT),
            (
                (*row, *_context(analysis.recording))
                for analysis in analyses_in(subjects)
                for row in tables.episode_rows(analysis)
            ),
        ),
        "summary": (SUMMARY, chain.from_iterable(map(_summary, subjects))),
        "comparison": (COMPARISON, _comparison(study)),
        "markers": (MARKERS, chain.from_iterable(map(_markers, subjects))),
        "labels": (LABELS, chain.from_iterable(map(_labels, subjects))),
        "recordings": (RECORDINGS, chain.from_iterable(map(_recordings, subjects))),
        "subjects": (SUBJECTS, map(_subject, subjects)),
    }


def _context(recording: Recording) -> Cells:
    return text(recording.subject.group), text(recording.visit), recording.checksum


def _frames(analysis: Analysis, labels: Sequence[str]) -> Iterator[Cells]:
    recording = analysis.recording
    shown: list[list[str]] = [[] for _ in range(recording.ticks)]
    for marker in spans_of(recording, SpanKind.MARKER):
        for names in shown[marker.start : marker.end]:
            names.append(marker.name)
    context = _context(recording)
    for place, row in enumerate(tables.frame_rows(analysis, labels)):
        yield (*row, *context, text("; ".join(shown[place // len(METHODS)])))


SUMMARY = (
    *("subject", "recording", "stimulus", "method", "status", "label"),
    *("duration_s", "share", "mean_intensity", *CONTEXT),
)


def _summary(subject: Subject) -> Iterator[Cells]:
    for seen in observations_of(subject):
        context = (text(subject.group), text(seen.visit), seen.checksum)
        for method, summary in seen.summaries.items():
            key = (text(subject.code), text(seen.recording), text(seen.stimulus), method)
            for label, ticks in summary.by_label.items():
                share = ticks / summary.recognised if summary.recognised else None
                figures = (
                    seconds(ticks),
                    number(share),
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


def _comparison(study: Study) -> Iterator[Cells]:
    for method in METHODS:
        for c in compare(study, method):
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
    for recording in recordings_of(subject):
        source = (text(subject.code), text(recording.name))
        for span in chain.from_iterable(spans_of(recording, kind) for kind in SpanKind):
            times = (seconds(span.start), seconds(span.end))
            yield (*source, span.kind, text(span.name), *times, *_context(recording))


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
    analyses = analyses_of(subject)
    for r in recordings_of(subject):
        lengths = (seconds(r.ticks), f"{r.missing_seconds:.1f}", number(r.faces / max(r.ticks, 1)))
        use: Cells = ("", "")
        if analysis := analyses.get(r.id):
            trained = sum(end - start for start, end in trained_on(analysis))
            use = (analysis.model.number, seconds(trained))
        yield (
            text(subject.code),
            text(r.name),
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
