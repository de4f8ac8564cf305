"""Importing a table of reference episodes for one recording."""

import numpy as np

from engine.errors import InputError
from engine.labels import NEUTRAL
from engine.runs import runs_of
from webapp.analyses.models import SpanKind
from webapp.analyses.span_tables import (
    ADD,
    CHANGED_MEANWHILE,
    marks_of,
    numbered,
    read_span_table,
    rows_for_one,
    same_name,
)
from webapp.analyses.spans import Mark, add_spans, spans_of
from webapp.database import db
from webapp.messages import counted
from webapp.recordings.models import Recording
from webapp.recordings.service import recordings_of
from webapp.recordings.times import clipping
from webapp.subjects.service import begin_change


def import_references(
    recording: Recording,
    data: bytes,
    file_name: str,
    author_id: str,
    replaces: str,
    rest_is_neutral: bool,
) -> list[str]:
    """Returns what was done, then any notices.

    `replaces` is an earlier table's name, `ADD`, or empty if the person was not asked.
    """
    rows = read_span_table(data, SpanKind.REFERENCE)
    begin_change(recording.subject_id)
    rows = rows_for_one(recording, rows, recordings_of(recording.subject))
    marks, stored = marks_of(recording, rows), spans_of(recording, SpanKind.REFERENCE)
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
    return [
        done,
        *(f"Row {r.number}: {note}" for r in rows if (note := clipping(recording, r.end))),
    ]
