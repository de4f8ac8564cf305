"""Which rows of a study's marker tables land on which recordings."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from enum import StrEnum
from typing import NamedTuple

from sqlalchemy import ColumnElement, select

from webapp.analyses.models import SpanKind
from webapp.analyses.span_tables import UNKNOWN_FOLDER, SpanRow, rows_about
from webapp.analyses.spans import Mark, spans_of
from webapp.database import db
from webapp.markers.models import Marker, MarkerTable, Omission
from webapp.recordings.models import Recording
from webapp.recordings.service import recordings_of
from webapp.recordings.times import is_far_past
from webapp.subjects.models import Subject


class Outcome(StrEnum):
    """What became of a row on a recording. Each value is a phrase for a notice."""

    PLACED = "placed"
    CLIPPED = "cut short at the recording's end"
    PAST_END = "skipped for starting past the recording's end"
    FAR_PAST = "skipped for ending beyond twice the recording's length (are the times in seconds?)"
    UNCLEAR = f"skipped because {UNKNOWN_FOLDER} (add a visit or subject column)"
    OMITTED = "taken off by hand"
    UNREAD = "waiting until the recording has been read"


class MarkerRow(NamedTuple):
    row: SpanRow
    recording_id: str | None = None
    is_checked: bool = True
    id: str = ""


class Placement(NamedTuple):
    recording: Recording
    table_id: str
    source: MarkerRow
    outcome: Outcome

    @property
    def mark(self) -> Mark | None:
        row = self.source.row
        if self.outcome not in (Outcome.PLACED, Outcome.CLIPPED):
            return None
        return Mark(row.start, min(row.end, self.recording.ticks), row.name)


def stored_rows(*conditions: ColumnElement[bool]) -> dict[str, list[MarkerRow]]:
    """By the table's id. Plain values, which load much faster than objects."""
    own = (Marker.table_id, Marker.recording_id, Marker.is_checked, Marker.id)
    query = select(*own, *(getattr(Marker, name) for name in SpanRow._fields)).join(Marker.table)
    tables = defaultdict(list)
    for table_id, recording_id, is_checked, id_, *row in db.session.execute(
        query.where(*conditions).order_by(Marker.number)
    ):
        tables[table_id].append(MarkerRow(SpanRow(*row), recording_id, is_checked, id_))
    return tables


def rows_open_to(subject: Subject) -> dict[str, list[MarkerRow]]:
    in_study = MarkerTable.study_id == subject.study_id
    return stored_rows(in_study, Marker.subject_key.in_(("", subject.code_key)))


def place(
    subject: Subject, tables: Mapping[str, Sequence[MarkerRow]], only: Recording | None = None
) -> Iterator[Placement]:
    if not tables:
        return
    recordings = recordings_of(subject)
    taken_off = select(Omission.marker_id, Omission.recording_id).join(Recording)
    omitted = set(db.session.execute(taken_off.filter_by(subject_id=subject.id)))
    for table_id, sources in tables.items():
        free = {source.row: source for source in sources if not source.recording_id}
        for recording in [only] if only else recordings:
            own = [source for source in sources if source.recording_id == recording.id]
            if recording.for_analysis and not recording.is_posed:
                about, unclear = rows_about(recording, free, recordings)
                own += [free[row] for row in about]
                for row in unclear:
                    yield Placement(recording, table_id, free[row], Outcome.UNCLEAR)
            for source in own:
                is_omitted = (source.id, recording.id) in omitted
                outcome = Outcome.OMITTED if is_omitted else _fit(source, recording)
                yield Placement(recording, table_id, source, outcome)


def place_table(subjects: Iterable[Subject], sources: Iterable[MarkerRow]) -> Iterator[Placement]:
    """One table on many subjects, whether or not it is stored."""
    by_subject = defaultdict(list)
    for source in sources:
        by_subject[source.row.subject_key].append(source)
    for subject in subjects:
        if own := by_subject[""] + by_subject[subject.code_key]:
            yield from place(subject, {"": own})


def _fit(source: MarkerRow, recording: Recording) -> Outcome:
    if recording.reading is None:
        return Outcome.UNREAD
    if source.row.start >= recording.ticks:
        return Outcome.PAST_END
    if not source.is_checked and is_far_past(source.row.end, recording.ticks):
        return Outcome.FAR_PAST
    return Outcome.CLIPPED if source.row.end > recording.ticks else Outcome.PLACED


def placements_on(recording: Recording) -> list[Placement]:
    found = place(recording.subject, rows_open_to(recording.subject), recording)
    return sorted(found, key=lambda each: (each.source.row.start, each.source.row.name))


def markers_on(recording: Recording) -> list[Mark]:
    """From tables and placed by hand, in order of time, and each once."""
    marks = {mark for each in placements_on(recording) if (mark := each.mark)}
    marks |= {Mark(s.start, s.end, s.name) for s in spans_of(recording, SpanKind.MARKER)}
    return sorted(marks, key=lambda mark: (mark.start, mark.name, mark.end))


def marks_on(recording: Recording) -> list[tuple[SpanKind, Mark]]:
    """Reference episodes, then markers."""
    references = (Mark(s.start, s.end, s.name) for s in spans_of(recording, SpanKind.REFERENCE))
    return [
        *((SpanKind.REFERENCE, mark) for mark in references),
        *((SpanKind.MARKER, mark) for mark in markers_on(recording)),
    ]
