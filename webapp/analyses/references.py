"""Importing a table of reference episodes."""

import numpy as np

from engine.errors import InputError
from engine.labels import NEUTRAL
from engine.runs import runs_of
from femap.events import Choice, Event, Events, Matcher, about_row, open_sheet
from femap.labels import spell
from femap.names import numbered
from webapp.analyses.models import SpanKind
from webapp.analyses.spans import Mark, add_spans, spans_of
from webapp.database import db
from webapp.messages import counted
from webapp.recordings.models import Recording
from webapp.recordings.service import info_of, recordings_of
from webapp.recordings.times import clipping, fit_stretch
from webapp.subjects.service import begin_change

ADD = "/add"
"""The value of `replaces` that keeps every earlier table. No file name or id has a slash."""
CHANGED_MEANWHILE = (
    "The table that this one was to replace has just been replaced or removed, so nothing was "
    "imported. Look at the tables, and choose again."
)


def same_name(name: str) -> str:
    return (
        f"There is a table “{name}” already, so nothing was imported. Choose whether the new one "
        "replaces it or is added to it."
    )


def import_references(
    recording: Recording,
    data: bytes,
    file_name: str,
    author_id: str,
    replaces: str,
    rest_is_neutral: bool,
) -> list[str]:
    """Import a table of reference episodes, and return a summary followed by any notices.

    `replaces` is an earlier table's name, `ADD`, or empty if the person was not asked.
    """
    events = Events.read(open_sheet(data, Choice()), Choice(), file_name)
    begin_change(recording.subject_id)
    own = info_of(recording)
    events = events.only_for(own, list(map(info_of, recordings_of(recording.subject))))
    placed = events.of(own, Matcher(events.by_scope, [own]))
    spans = [(each.event, each.event.ticks(each.onset - each.event.onset)) for each in placed]
    marks = [_mark(recording, event, *span) for event, span in spans]
    stored = spans_of(recording, SpanKind.REFERENCE)
    going = [span for span in stored if span.imported_from == replaces]
    kept = [span for span in stored if span.imported_from != replaces]
    if replaces not in ("", ADD) and not going:
        raise InputError(CHANGED_MEANWHILE)
    name = numbered(file_name, (span.imported_from for span in kept if span.imported_from))
    if name != file_name and not replaces:
        raise InputError(same_name(file_name))
    for span in going:
        db.session.delete(span)
    if rest_is_neutral:
        unmarked = np.ones(recording.ticks, bool)
        for start, end in [(m.start, m.end) for m in marks] + [(s.start, s.end) for s in kept]:
            unmarked[start:end] = False
        marks += [Mark(start, end, NEUTRAL) for start, end in runs_of(np.flatnonzero(unmarked))]
    db.session.flush()
    added = add_spans(recording, SpanKind.REFERENCE, marks, author_id, name)
    done = f"Added {counted(added, 'reference episode')}"
    done += f" in place of the {len(going):,} of “{replaces}”." if going else "."
    cuts = ((event.number, clipping(recording, end)) for event, (_, end) in spans)
    return [done, *events.notes, *(f"Row {number}: {note}" for number, note in cuts if note)]


def _mark(recording: Recording, event: Event, start: int, end: int) -> Mark:
    with about_row(event.number):
        if not event.duration or end <= 0:
            raise InputError("An episode must end after its start, and after the recording's.")
        return Mark(*fit_stretch(recording, max(start, 0), end), spell(event.stimulus))
