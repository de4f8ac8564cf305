"""Reference episodes, and markers placed by hand: adding and removing them."""

from collections.abc import Sequence
from functools import cache, partial
from itertools import pairwise
from typing import NamedTuple

from sqlalchemy import delete, select

from engine.errors import InputError
from femap.events import tidy_stimulus
from femap.labels import spell
from femap.names import speller
from webapp.analyses.models import Span, SpanKind
from webapp.database import db
from webapp.recordings.models import Recording
from webapp.recordings.times import clock, parse_stretch
from webapp.studies.models import Study
from webapp.studies.service import use_label
from webapp.subjects.models import Subject
from webapp.subjects.service import begin_change


class Mark(NamedTuple):
    start: int
    end: int
    name: str


def spans_of(recording: Recording, kind: SpanKind) -> Sequence[Span]:
    query = select(Span).filter_by(recording_id=recording.id, kind=kind)
    # Sort here, because each database orders names in its own way.
    return sorted(db.session.scalars(query), key=lambda span: (span.start, span.name, span.end))


def parse_mark(recording: Recording, kind: SpanKind, name: str, start: str, end: str) -> Mark:
    tidy = spell if kind == SpanKind.REFERENCE else tidy_stimulus
    return Mark(*parse_stretch(recording, start, end), tidy(name))


def add_spans(
    recording: Recording,
    kind: SpanKind,
    marks: Sequence[Mark],
    author_id: str | None,
    imported_from: str | None = None,
) -> int:
    """Store the marks that are not stored yet, and return their number."""
    begin_change(recording.subject_id)
    spell_as_known = speller(names_in_study(recording.study, kind))
    if kind == SpanKind.REFERENCE:
        spell_as_known = cache(partial(use_label, recording.study))
    stored = set(map(_mark, spans_of(recording, kind)))
    wanted = {mark._replace(name=spell_as_known(mark.name)) for mark in marks}
    new = sorted(wanted - stored)
    if kind == SpanKind.REFERENCE:
        _check_apart(sorted([*stored, *new]))
    origin = {"author_id": author_id, "imported_from": imported_from}
    db.session.add_all(
        Span(recording_id=recording.id, kind=kind, **mark._asdict(), **origin) for mark in new
    )
    return len(new)


def remove_span(span: Span) -> None:
    span_id = span.id
    begin_change(span.recording.subject_id)
    db.session.execute(delete(Span).filter_by(id=span_id))


def names_in_study(study: Study, kind: SpanKind) -> Sequence[str]:
    query = select(Span.name).distinct().join(Span.recording).join(Recording.subject)
    in_study = Subject.study_id == study.id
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
