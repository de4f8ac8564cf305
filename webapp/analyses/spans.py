"""Reference episodes and stimulus markers: marking, importing and removing them."""

from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from sqlalchemy import delete, select

from engine.errors import InputError
from engine.labels import NEUTRAL
from engine.runs import runs_of
from webapp.analyses.models import Span, SpanKind
from webapp.database import db
from webapp.messages import tidy_name
from webapp.recordings.models import Recording
from webapp.recordings.naming import FILE_HEADERS, SUBJECT_HEADERS, tidy_visit
from webapp.recordings.times import clock, parse_stretch
from webapp.studies.labels import spell, use_label
from webapp.subjects.service import lock_subject
from webapp.tables import Line, read_table

COLUMNS = {
    "name": ("label", "stimulus", "marker", "expression"),
    "start": ("start_s", "start time", "onset", "begin"),
    "end": ("end_s", "end time", "offset", "stop"),
    "recording": ("file", *FILE_HEADERS),
    "subject": SUBJECT_HEADERS,
    "group": (),
    "visit": (),
}
MOST_ROWS = 100_000


class Mark(NamedTuple):
    start: int
    end: int
    name: str


def spans_of(recording: Recording, kind: SpanKind) -> Sequence[Span]:
    query = select(Span).filter_by(recording_id=recording.id, kind=kind)
    # Not in SQL, where each database sorts names in its own way.
    return sorted(db.session.scalars(query), key=lambda span: (span.start, span.name, span.end))


def parse_mark(recording: Recording, kind: SpanKind, name: str, start: str, end: str) -> Mark:
    tidy = spell(name) if kind == SpanKind.REFERENCE else tidy_name(name, "marker's name", 80)
    return Mark(*parse_stretch(recording, start, end), tidy)


def read_span_table(data: bytes) -> list[Line]:
    return read_table(data, COLUMNS, ("name", "start", "end"), MOST_ROWS)


def marks_for(recording: Recording, kind: SpanKind, lines: Sequence[Line]) -> list[Mark]:
    """From the rows that name this recording, its subject, group and visit, or leave them open."""
    marks = []
    for line in lines:
        values = line.values
        if is_about(recording, line):
            try:
                marks.append(
                    parse_mark(recording, kind, *(values[c] for c in ("name", "start", "end")))
                )
            except InputError as error:
                raise InputError(f"Row {line.number}: {error}") from error
    return marks


def is_about(recording: Recording, line: Line) -> bool:
    subject, file = (line.values[column].casefold() for column in ("subject", "recording"))
    visit = (tidy_visit(line.values["visit"]) or "").casefold()
    name = recording.name.casefold()
    return (
        subject in ("", recording.subject.code_key)
        and line.values["group"].casefold() in ("", (recording.subject.group or "").casefold())
        and visit in ("", (recording.visit or "").casefold())
        and file.replace("\\", "/").rpartition("/")[2] in ("", name, name.rpartition(".")[0])
    )


def with_neutral_between(recording: Recording, marks: list[Mark], imported_from: str) -> list[Mark]:
    unmarked = np.ones(recording.ticks, bool)
    others = [
        s for s in spans_of(recording, SpanKind.REFERENCE) if s.imported_from != imported_from
    ]
    for mark in [*marks, *map(_mark, others)]:
        unmarked[mark.start : mark.end] = False
    return marks + [Mark(start, end, NEUTRAL) for start, end in runs_of(np.flatnonzero(unmarked))]


def add_spans(
    recording: Recording,
    kind: SpanKind,
    marks: Sequence[Mark],
    author_id: str | None,
    imported_from: str | None = None,
) -> int:
    """Add those that are new, uncommitted, and count them. A table replaces its earlier version."""
    lock_subject(recording.subject_id)
    stored, wanted = set(), set(marks)
    for span in spans_of(recording, kind):
        if imported_from and span.imported_from == imported_from and _mark(span) not in wanted:
            db.session.delete(span)
        else:
            stored.add(_mark(span))
    new = sorted(wanted - stored)
    if kind == SpanKind.REFERENCE:
        _check_apart(sorted([*stored, *new]))
        for name in dict.fromkeys(mark.name for mark in new):
            use_label(recording.study, name)
    origin = {"author_id": author_id, "imported_from": imported_from}
    db.session.add_all(
        Span(recording_id=recording.id, kind=kind, **mark._asdict(), **origin) for mark in new
    )
    return len(new)


def remove_span(span: Span) -> None:
    span_id = span.id
    lock_subject(span.recording.subject_id)
    db.session.execute(delete(Span).filter_by(id=span_id))
    db.session.commit()


def _mark(span: Span) -> Mark:
    return Mark(span.start, span.end, span.name)


def _check_apart(marks: list[Mark]) -> None:
    for first, second in pairwise(marks):
        if second.start < first.end:
            raise InputError(
                f"Reference episodes cannot overlap, but {first.name} lasts until "
                f"{clock(first.end)} and {second.name} starts at {clock(second.start)}."
            )
