"""A table of markers or reference episodes, and which of its rows are about a recording."""

import re
from collections.abc import Sequence

from engine.errors import InputError
from webapp.analyses.models import SpanKind
from webapp.analyses.spans import Mark, parse_mark
from webapp.names import name_key
from webapp.recordings.models import Recording
from webapp.recordings.naming import FILE_HEADERS, SUBJECT_HEADERS, tidy_visit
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
REQUIRED = ("name", "start", "end")
MOST_ROWS = 100_000
DECIMAL_COMMA = re.compile(r"[\d.:]+,\d+")
THOUSANDS_POINT = re.compile(r"[1-9]\d{0,2}\.\d{3}")


def read_span_table(data: bytes) -> list[Line]:
    lines = read_table(data, COLUMNS, REQUIRED, MOST_ROWS)
    times = [(line.number, line.values[column]) for line in lines for column in ("start", "end")]
    if any(DECIMAL_COMMA.fullmatch(text) for _, text in times):
        for number, text in times:
            if THOUSANDS_POINT.fullmatch(text):
                raise InputError(
                    f"Row {number}: “{text}” could be {text} s or {text.replace('.', '')} s, "
                    "since other times have decimal commas. Use no thousands separator, and the "
                    "same decimal sign throughout."
                )
    return lines


def marks_for(recording: Recording, kind: SpanKind, lines: Sequence[Line]) -> list[Mark]:
    marks = []
    for line in lines_about(recording, lines):
        try:
            marks.append(parse_mark(recording, kind, *(line.values[c] for c in REQUIRED)))
        except InputError as error:
            raise InputError(f"Row {line.number}: {error}") from error
    return marks


def lines_about(recording: Recording, lines: Sequence[Line]) -> list[Line]:
    """Those that name this recording, its subject, group and visit, or leave them open."""
    subject, name = recording.subject, name_key(recording.name)
    groups, visits = ("", name_key(subject.group)), ("", name_key(recording.visit))
    files = ("", name, name.rpartition(".")[0])
    return [
        line
        for line in lines
        if name_key(line.values["subject"]) in ("", subject.code_key)
        and name_key(line.optional("group")) in groups
        and name_key(tidy_visit(line.optional("visit"))) in visits
        and name_key(line.optional("recording").replace("\\", "/").rpartition("/")[2]) in files
    ]
