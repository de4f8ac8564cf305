"""A study's tidy tables: the library's tables, plus the columns that only the app knows."""

from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from typing import Any, NamedTuple

import pandas as pd

from engine.video.ticks import RATE
from femap import summaries
from femap.analysis import CATEGORY, LABEL, RECORDING, SUBJECT, frame_columns
from femap.columns import Column, seconds, share
from femap.measures import MEASURES, Rest
from femap.plotting.style import Drawing
from femap.recording_summary import time_per_expression
from femap.summaries import CONTEXT, END, GROUP, START, STIMULUS, Row
from webapp.accounts.service import account_names
from webapp.analyses.models import StoredAnalysis
from webapp.analyses.service import analyses_of, trained_on
from webapp.evaluations.accuracy import ACCURACY_COLUMNS, accuracy_row
from webapp.labelling.blindness import blind_record
from webapp.labelling.models import Label, LabelKind
from webapp.labelling.service import current_tree
from webapp.markers.placement import markers_on, marks_on
from webapp.measures.service import awaited_rest, rest_for, table_parts
from webapp.recordings.models import Recording
from webapp.recordings.quality import quality_reports
from webapp.recordings.service import recording_names, recordings_of
from webapp.results.study import StudyResults
from webapp.studies.models import Study
from webapp.studies.service import palette
from webapp.subjects.models import Subject
from webapp.training.service import is_stale, latest_model

MARKERS = [
    *(SUBJECT, RECORDING),
    Column("kind", "text", "marker (a stimulus) or reference (an episode that a person marked)."),
    Column("name", "text", "The marker's name, or the reference episode's label."),
    *(START, END, *CONTEXT),
]
LABELS = [
    *(SUBJECT, CATEGORY),
    Column("frames", "integer", "The category's calibration frames; empty if it is no more."),
    Column("final_label", "text", "The category's label in force; empty if excluded or undecided."),
    Column("rater", "text", "Who gave the label."),
    Column(
        "given",
        "text",
        "open (suggestions or others' labels were seen), blind (the rows of kappa, as the rater "
        "said it), settled, or accepted (in bulk).",
    ),
    LABEL,
]
RECORDINGS = [
    *(SUBJECT, RECORDING),
    seconds("length_s", "How much could be read."),
    seconds("missing_s", "What a cut-off file claims beyond that; 0 for a whole file."),
    share("face_share", "The share of frames in which the subject's face was found."),
    Column("analysed_by_model", "integer", "The number of the model that its rows come from."),
    seconds("trained_on_s", "How much of it was part of that model's calibration."),
    Column("is_posed", "logical", "Made to show an expression, so not in summary or comparison."),
    *CONTEXT,
    Column("mirrored", "logical", "Whether the camera mirrored it, which its measures undo."),
    Column("people", "integer", "How many faces there were to choose from."),
    Column(
        "identity",
        "text",
        "doubted: it seems to show someone else, so it is in no trial, summary or comparison; "
        "confirmed: a person has said that it shows the subject. Otherwise empty.",
    ),
    Column("quality_ok", "logical", "Whether it passed every quality check."),
    Column("notes", "text", "Every note on its file, its quality and whom it shows."),
]
SUBJECTS = [
    *(SUBJECT, GROUP),
    Column("consent_date", "text", "When the subject consented."),
    Column("consent_scope", "text", "What the subject consented to."),
    Column("keep_until", "text", "The last day on which the data may be kept."),
    Column("model", "integer", "The number of the subject's latest model."),
    Column("preset", "text", "default or paper."),
    Column("seed", "integer", "The model's random seed."),
    Column("model_is_stale", "logical", "Whether labels or recordings have changed since."),
    *ACCURACY_COLUMNS,
]


class ExportedTable(NamedTuple):
    columns: Sequence[Column]
    parts: Iterable[Any]


class Section(NamedTuple):
    """What one kind of result adds to an export.

    Attributes:
        tables: by name.
        figures: by the words of each file's name, which may be users' text.
        methods: its paragraph of methods.txt. Empty where the study has no such result.
        notices: what it had to leave out.
    """

    tables: dict[str, ExportedTable]
    figures: dict[tuple[str, ...], Drawing]
    methods: str
    notices: list[str]


def analyses_in(
    subjects: Iterable[Subject], results: StudyResults
) -> Iterator[tuple[StoredAnalysis, str]]:
    """Yield each analysis that is not outdated, with its recording's name."""
    outdated = {result.recording_id for result in results.outdated}
    for subject in subjects:
        names = recording_names(subject)
        for recording_id, analysis in analyses_of(subject).items():
            if recording_id not in outdated:
                yield analysis, names[recording_id]


def tables_of(
    study: Study, subjects: list[Subject], results: StudyResults, comparison: pd.DataFrame
) -> dict[str, ExportedTable]:
    analyses = partial(analyses_in, subjects, results)
    used = {label for analysis, _ in analyses() for label in analysis.model.labels}
    frames = frame_columns([label for label in palette(study) if label in used])
    return {
        "frames": ExportedTable([*frames, *CONTEXT, STIMULUS], _frames(analyses())),
        "measures": ExportedTable([SUBJECT, *MEASURES, *CONTEXT, STIMULUS], _measures(subjects)),
        "episodes": ExportedTable([*summaries.EPISODES, *CONTEXT], _episodes(analyses())),
        "summary": ExportedTable([*summaries.SUMMARY, *CONTEXT], _time_per_label(results)),
        "comparison": ExportedTable(summaries.COMPARISON, [comparison]),
        "markers": ExportedTable(MARKERS, map(_markers, subjects)),
        "labels": ExportedTable(LABELS, map(_labels, subjects)),
        "recordings": ExportedTable(RECORDINGS, map(_recordings, subjects)),
        "subjects": ExportedTable(SUBJECTS, [map(_subject, subjects)]),
    }


def _context(recording: Recording) -> Row:
    group = recording.subject.group
    return {"group": group, "visit": recording.visit, "checksum": recording.checksum}


def _frames(analyses: Iterable[tuple[StoredAnalysis, str]]) -> Iterator[pd.DataFrame]:
    for stored, name in analyses:
        recording = stored.recording
        markers = markers_on(recording)
        for part in stored.open(name).frame_parts():
            yield part.assign(**_context(recording), stimulus=summaries.stimuli(part, markers))


def measured_recordings(subjects: list[Subject]) -> Iterator[tuple[Recording, Row, Rest | None]]:
    """Yield each recording whose measures are final, with its names and its subject's rest."""
    for subject in subjects:
        if not awaited_rest(subject):
            rest = rest_for(subject)
            yield from ((r, row, rest) for r, row in _each_recording(subject) if r.is_measured)


def _measures(subjects: list[Subject]) -> Iterator[pd.DataFrame]:
    for recording, row, rest in measured_recordings(subjects):
        markers = markers_on(recording)
        for part in table_parts(recording, row["recording"], rest):
            yield part.assign(**row, stimulus=summaries.stimuli(part, markers))


def _time_per_label(results: StudyResults) -> Iterator[Any]:
    """Yield the summary table in parts. Recordings with no analysis use the `expression` column."""
    yield from results.summaries()
    unread = [not result.analysis_id for result in results.summarized]
    yield time_per_expression(results.recording_summary.loc[unread])


def _episodes(analyses: Iterable[tuple[StoredAnalysis, str]]) -> Iterator[list[Row]]:
    for stored, name in analyses:
        context = _context(stored.recording)
        yield [row | context for row in summaries.episode_rows(stored.open(name))]


def _each_recording(subject: Subject) -> Iterator[tuple[Recording, Row]]:
    names = recording_names(subject)
    for r in recordings_of(subject):
        yield r, {"subject": subject.code, "recording": names[r.id], **_context(r)}


def _markers(subject: Subject) -> Iterator[Row]:
    for recording, row in _each_recording(subject):
        for kind, (start, end, name) in marks_on(recording):
            yield row | {"kind": kind, "name": name, "start_s": start / RATE, "end_s": end / RATE}


def _labels(subject: Subject) -> Iterator[Row]:
    """Yield the rows of labels.csv. Kappa is computed from the blind rows alone."""
    if (tree := current_tree(subject)) is None:
        return
    names, record = account_names(), {each.name: each.ratings for each in blind_record(tree)}
    for c in tree.categories:
        final = None if c.excluded else c.label
        row = {"subject": subject.code, "category": c.name, "frames": c.frame_count}
        given = [
            {"rater": names[x.rater_id], "given": kind, "label": name}
            for x in c.labels
            for kind, name in _as_given(x)
        ]
        yield from ({**row, "final_label": final, **label} for label in given or [{}])
        record.pop(c.name, None)
    for name, ratings in record.items():  # categories since split, merged or lost
        row = {"subject": subject.code, "category": name, "given": LabelKind.BLIND}
        yield from (row | {"rater": names[id_], "label": said} for id_, said in ratings.items())


def _as_given(label: Label) -> Iterator[tuple[str, str]]:
    if label.blind_name:
        yield LabelKind.BLIND, label.blind_name
    if label.kind != LabelKind.BLIND or not label.blind_name:
        yield LabelKind.OPEN if label.kind == LabelKind.BLIND else label.kind, label.name


def _recordings(subject: Subject) -> Iterator[Row]:
    analyses, reports = analyses_of(subject), quality_reports(recordings_of(subject))
    for r, row in _each_recording(subject):
        if r.reading:
            row |= {"length_s": r.seconds, "missing_s": r.missing_seconds}
            row |= {"face_share": r.faces / max(r.ticks, 1), "people": len(r.people)}
            faults = [finding.text for finding in reports.get(r.id, ()) if not finding.ok]
            notes = filter(None, [r.doubt, r.shortfall, *r.file_notes, *faults])
            row |= {"quality_ok": not faults, "notes": " ".join(notes) or None}
            row["identity"] = "doubted" if r.is_doubted else "confirmed" if r.confirmed else None
        if analysis := analyses.get(r.id):
            trained = sum(end - start for start, end in trained_on(analysis))
            row |= {"analysed_by_model": analysis.model.number, "trained_on_s": trained / RATE}
        yield row | {"is_posed": r.is_posed, "mirrored": r.mirrored}


def _subject(subject: Subject) -> Row:
    details = ("group", "consent_date", "consent_scope", "keep_until")
    row = {"subject": subject.code} | {name: getattr(subject, name) for name in details}
    if model := latest_model(subject):
        row |= {"model": model.number, "preset": model.preset, "seed": model.seed}
        row |= {"model_is_stale": is_stale(model)} | accuracy_row(model)
    return row
