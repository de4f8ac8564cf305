"""Reference episodes and stimulus markers: adding and removing them."""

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
from webapp.names import speller, tidy_name
from webapp.recordings.models import Recording
from webapp.recordings.times import clock, parse_stretch
from webapp.studies.labels import spell, use_label
from webapp.subjects.models import Subject
from webapp.subjects.service import lock_subject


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
    spell_as_known = speller(_names_in_study(recording, kind))
    stored, wanted = set(), {mark._replace(name=spell_as_known(mark.name)) for mark in marks}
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


def _names_in_study(recording: Recording, kind: SpanKind) -> Sequence[str]:
    query = select(Span.name).distinct().join(Span.recording).join(Recording.subject)
    in_study = Subject.study_id == recording.subject.study_id
    return db.session.scalars(query.where(Span.kind == kind, in_study)).all()


def _mark(span: Span) -> Mark:
    return Mark(span.start, span.end, span.name)


def _check_apart(marks: list[Mark]) -> None:
    for first, second in pairwise(marks):
        if second.start < first.end:
            raise InputError(
                f"Reference episodes cannot overlap, but {first.name} lasts until "
                f"{clock(first.end)} and {second.name} starts at {clock(second.start)}."
            )
