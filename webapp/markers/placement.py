"""Which rows of a study's marker tables land on which recordings, and when."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from enum import StrEnum
from functools import cache
from typing import Any, NamedTuple

from sqlalchemy import ColumnElement, null, or_, select
from sqlalchemy.orm import joinedload

from engine.video.ticks import RATE
from femap.events import DEFAULT_SECONDS
from femap.events.table import Value
from femap.events.times import DECIMALS
from femap.names import name_key, path_parts
from webapp.analyses.models import SpanKind
from webapp.analyses.span_tables import UNKNOWN_FOLDER, SpanRow, rows_about
from webapp.analyses.spans import Mark, spans_of
from webapp.database import db, once_per_snapshot
from webapp.markers.models import Marker, MarkerTable, Offset, Omission
from webapp.recordings.models import Recording
from webapp.recordings.times import is_far_past
from webapp.subjects.models import Subject


class Outcome(StrEnum):
    """What became of a row on a recording. Each value is a phrase for a notice."""

    PLACED = "placed"
    EARLY = "begins before the recording does"
    CLIPPED = "cut short at the recording's end"
    BEFORE_START = "skipped for ending before the recording's start"
    PAST_END = "skipped for starting past the recording's end"
    FAR_PAST = "skipped for ending beyond twice the recording's length (are the times in seconds?)"
    UNCLEAR = f"skipped because {UNKNOWN_FOLDER} (add a visit or subject column)"
    OMITTED = "taken off by hand"
    UNREAD = "waiting until the recording has been read"


class Scope(NamedTuple):
    """Whom a row is for. What is empty matches any."""

    subject_key: str = ""
    group: str = ""
    visit: str = ""
    file: str = ""
    recording_id: str | None = None


class MarkerRow(NamedTuple):
    """A `Marker` as plain values, which load much faster than objects."""

    scope: Scope
    number: int
    name: str
    onset: float
    duration: float | None
    further: Sequence[Value] | None = None
    is_checked: bool = True
    id: str = ""

    def ticks(self, offset: float = 0) -> tuple[int, int]:
        """(start, end), at least a tick apart."""
        onset = self.onset + offset
        start, end = (
            round(RATE * round(seconds, DECIMALS))
            for seconds in (onset, onset + (self.duration or DEFAULT_SECONDS))
        )
        return start, max(end, start + 1)


class Placement(NamedTuple):
    recording: Recording
    table_id: str
    row: MarkerRow
    offset: float
    outcome: Outcome
    mark: Mark | None = None  # the part that lies within the recording, if it counts

    @property
    def onset(self) -> float:
        """On the recording's clock."""
        return round(self.row.onset + self.offset, DECIMALS)


def stored_rows(
    *conditions: ColumnElement[bool], with_further: bool = False
) -> dict[str, list[MarkerRow]]:
    """By the table's id, the oldest table first."""
    query = select(
        Marker.table_id,
        *(getattr(Marker, name) for name in Scope._fields),
        *(Marker.number, Marker.name, Marker.onset, Marker.duration),
        Marker.further if with_further else null(),
        *(Marker.is_checked, Marker.id),
    ).join(Marker.table)
    query = query.where(*conditions).order_by(MarkerTable.created_at, Marker.number)
    tables, scope, own = defaultdict(list), cache(Scope), 1 + len(Scope._fields)
    rows: Iterable[Sequence[Any]] = db.session.execute(query)
    for row in rows:
        tables[row[0]].append(MarkerRow(scope(*row[1:own]), *row[own:]))
    return tables


class Placer:
    """Places rows on the recordings of some subjects, in the same few queries for any number."""

    def __init__(self, subject_ids: Collection[str]) -> None:
        theirs = Recording.subject_id.in_(subject_ids)
        query = select(Recording).where(theirs).order_by(Recording.created_at)
        query = query.options(joinedload(Recording.subject), joinedload(Recording.segments))
        self.recordings = db.session.scalars(query).unique().all()
        self._by_subject: dict[str, list[Recording]] = defaultdict(list)
        for recording in self.recordings:
            self._by_subject[recording.subject.code_key].append(recording)
        offsets = select(Offset.recording_id, Offset.seconds).join(Recording).where(theirs)
        self._offsets = dict(db.session.execute(offsets).all())
        omissions = select(Omission.marker_id, Omission.recording_id).join(Recording).where(theirs)
        self._omitted = set(db.session.execute(omissions))

    def stored(
        self, only: Collection[str] | None = None, *, with_further: bool = False
    ) -> Iterator[Placement]:
        """The stored tables, on all the recordings or on `only` those with these ids."""
        in_study = MarkerTable.study_id.in_({r.subject.study_id for r in self.recordings})
        for_anyone = Marker.subject_key == ""
        # A table may list every file of the study, and most of those rows need not be loaded.
        files = select(Marker.file).distinct().join(Marker.table).where(in_study, for_anyone)
        names = {key for recording in self.recordings for key in name_keys(recording)}
        ours = [file for file in db.session.scalars(files) if file_key(file) in names]
        are_theirs = or_(
            Marker.subject_key.in_(self._by_subject), for_anyone & Marker.file.in_(["", *ours])
        )
        return self.place(stored_rows(in_study, are_theirs, with_further=with_further), only)

    def place(
        self, tables: Mapping[str, Iterable[MarkerRow]], only: Collection[str] | None = None
    ) -> Iterator[Placement]:
        for table_id, rows in tables.items():
            by_subject: dict[str, dict[Scope, list[MarkerRow]]] = defaultdict(dict)
            for row in rows:
                by_subject[row.scope.subject_key].setdefault(row.scope, []).append(row)
            for key, siblings in self._by_subject.items():
                if not (scopes := by_subject[""] | by_subject.get(key, {})):
                    continue
                for recording in siblings:
                    if only is None or recording.id in only:
                        yield from self._on(recording, siblings, table_id, scopes)

    def _on(
        self,
        recording: Recording,
        siblings: Sequence[Recording],
        table_id: str,
        scopes: Mapping[Scope, Sequence[MarkerRow]],
    ) -> Iterator[Placement]:
        own = [scope for scope in scopes if scope.recording_id == recording.id]
        unclear: list[Scope] = []
        if recording.for_analysis and not recording.is_posed:
            about, unclear = scopes_about(recording, scopes, siblings)
            own += about
        offset = self._offsets.get(recording.id, 0.0)
        ticks = recording.ticks if recording.reading else None
        for row in (row for scope in unclear for row in scopes[scope]):
            yield Placement(recording, table_id, row, offset, Outcome.UNCLEAR)
        for row in (row for scope in own for row in scopes[scope]):
            if self._omitted and (row.id, recording.id) in self._omitted:
                yield Placement(recording, table_id, row, offset, Outcome.OMITTED)
            else:
                yield Placement(recording, table_id, row, offset, *_fit(row, offset, ticks))


def scopes_about(
    recording: Recording, scopes: Iterable[Scope], siblings: Iterable[Recording]
) -> tuple[list[Scope], list[Scope]]:
    """Those of one table that cover a recording by their text, and those that are ambiguous."""
    rows = {SpanRow(0, "", 0, 0, *scope[:4]): scope for scope in scopes if not scope.recording_id}
    about, unclear = rows_about(recording, rows, siblings)
    return [rows[row] for row in about], [rows[row] for row in unclear]


def file_key(path: str) -> str:
    return name_key("".join(path_parts(path)[-1:]))


def name_keys(recording: Recording) -> set[str]:
    """The `file_key` of each path that may mean this recording."""
    name = name_key(recording.name)
    return {name, name.rpartition(".")[0]}


def _fit(row: MarkerRow, offset: float, ticks: int | None) -> tuple[Outcome, Mark | None]:
    start, end = row.ticks(offset)
    if ticks is None:
        return Outcome.UNREAD, None
    if start >= ticks:
        return Outcome.PAST_END, None
    if end <= 0:
        return Outcome.BEFORE_START, None
    if row.duration and not row.is_checked and is_far_past(end, ticks):
        return Outcome.FAR_PAST, None
    outcome = Outcome.EARLY if start < 0 else Outcome.CLIPPED if end > ticks else Outcome.PLACED
    return outcome, Mark(max(start, 0), min(end, ticks), row.name)


def placer_for(study_id: str) -> Placer:
    return Placer(db.session.scalars(select(Subject.id).filter_by(study_id=study_id)).all())


def placements_on(recording: Recording) -> list[Placement]:
    found = Placer([recording.subject_id]).stored({recording.id})
    return sorted(found, key=lambda each: (each.row.onset, each.row.name))


@once_per_snapshot
def markers_on(recording: Recording) -> list[Mark]:
    """From tables and placed by hand, in order of time, and each once."""
    marks = {each.mark for each in placements_on(recording) if each.mark}
    marks |= {Mark(s.start, s.end, s.name) for s in spans_of(recording, SpanKind.MARKER)}
    return sorted(marks, key=lambda mark: (mark.start, mark.name, mark.end))


def marks_on(recording: Recording) -> list[tuple[SpanKind, Mark]]:
    """Reference episodes, then markers."""
    references = (Mark(s.start, s.end, s.name) for s in spans_of(recording, SpanKind.REFERENCE))
    return [
        *((SpanKind.REFERENCE, mark) for mark in references),
        *((SpanKind.MARKER, mark) for mark in markers_on(recording)),
    ]
