"""A table of markers or reference episodes, and which of its rows are about a recording."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from engine.errors import InputError
from engine.labels import NEUTRAL
from engine.runs import runs_of
from femap.manifest import FILE_HEADERS, SUBJECT_HEADERS
from femap.names import MAX_CODE_LENGTH, name_key, optional_name, path_parts, tidy_visit
from femap.spreadsheets import TableRow, read_table
from webapp.analyses.models import SpanKind
from webapp.analyses.spans import Mark, add_spans, spans_of, tidy_span_name
from webapp.database import db
from webapp.messages import counted
from webapp.recordings.models import Recording
from webapp.recordings.service import recordings_of, source_path
from webapp.recordings.times import clipping, fit_stretch, parse_times
from webapp.subjects.service import begin_change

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
MAX_ROWS = 100_000
DECIMAL_COMMA = re.compile(r"[\d.:]+,\d+")
THOUSANDS_POINT = re.compile(r"[1-9]\d{0,2}\.\d{3}")
UNKNOWN_FOLDER = "several files have its name, and the folder that this one came from is not known"

ADD = "/add"
"""The answer that a new table replaces none. No file's name or id has a slash."""
CHANGED_MEANWHILE = (
    "The table that this one was to replace has just been replaced or removed, so nothing was "
    "imported. Look at the tables, and choose again."
)


class SpanRow(NamedTuple):
    """Times are ticks. An empty subject, group, visit or file matches any."""

    number: int
    name: str
    start: int
    end: int
    subject_key: str = ""
    group: str = ""
    visit: str = ""
    file: str = ""


@contextmanager
def about_row(number: int) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise InputError(f"Row {number}: {error}") from error


def read_span_table(data: bytes, kind: SpanKind) -> list[SpanRow]:
    lines = read_table(data, COLUMNS, REQUIRED, MAX_ROWS)
    times = [(line.number, line.values[column]) for line in lines for column in ("start", "end")]
    if any(DECIMAL_COMMA.fullmatch(text) for _, text in times):
        for number, text in times:
            if THOUSANDS_POINT.fullmatch(text):
                raise InputError(
                    f"Row {number}: “{text}” could be {text} s or {text.replace('.', '')} s, "
                    "since other times have decimal commas. Use no thousands separator, and the "
                    "same decimal sign throughout."
                )
    return [_parse(line, kind) for line in lines]


def _parse(line: TableRow, kind: SpanKind) -> SpanRow:
    with about_row(line.number):
        return SpanRow(
            line.number,
            tidy_span_name(line.values["name"], kind),
            *parse_times(line.values["start"], line.values["end"]),
            name_key(optional_name(line.values["subject"], "subject's code", MAX_CODE_LENGTH)),
            optional_name(line.optional("group"), "group", 60) or "",
            tidy_visit(line.optional("visit")) or "",
            optional_name(line.optional("recording"), "recording", 1000) or "",
        )


def rows_about(
    recording: Recording, rows: Iterable[SpanRow], siblings: Iterable[Recording]
) -> tuple[list[SpanRow], list[SpanRow]]:
    """The rows of one table that apply to a recording, and those that are ambiguous.

    A row's folders must agree with the recording's as far back as both go. If the recording's are
    not known, its name decides, unless the table or the subject's `siblings` have it twice.
    """
    subject = recording.subject
    groups, visits = ("", name_key(subject.group)), ("", name_key(recording.visit))
    *folders, name = map(name_key, source_path(recording))
    about, by_folder = [], defaultdict(list)
    for row in rows:
        if row.subject_key not in ("", subject.code_key):
            continue
        if _key(row.group) not in groups or _key(row.visit) not in visits:
            continue
        *wanted, file = _path_key(row.file) or (name,)
        if file not in (name, name.rpartition(".")[0]):
            continue
        if wanted and not folders:
            by_folder[tuple(wanted)].append(row)
        elif all(a == b for a, b in zip(reversed(wanted), reversed(folders), strict=False)):
            about.append(row)
    by_name = [row for own in by_folder.values() for row in own]
    rivals = [r for r in siblings if r is not recording and name_key(r.name) == name]
    unclear = {
        row
        for row in by_name
        if len(by_folder) > 1 or any(_key(row.visit) in ("", name_key(r.visit)) for r in rivals)
    }
    return sorted(about + [row for row in by_name if row not in unclear]), sorted(unclear)


def rows_for_one(
    recording: Recording, rows: Sequence[SpanRow], siblings: Iterable[Recording]
) -> list[SpanRow]:
    """For a table that is imported on a recording's own page."""
    about, unclear = rows_about(recording, rows, siblings)
    if unclear:
        raise InputError(
            f"Row {unclear[0].number} may be about another recording: {UNKNOWN_FOLDER}. "
            "Import a table with only this recording's rows, and no recording column."
        )
    if not about:
        raise InputError(f"No row of that table is about “{recording.name}”.")
    return about


def marks_of(recording: Recording, rows: Iterable[SpanRow]) -> list[Mark]:
    marks = []
    for row in rows:
        with about_row(row.number):
            marks.append(Mark(*fit_stretch(recording, row.start, row.end), row.name))
    return marks


def numbered(name: str, taken: Iterable[str]) -> str:
    """A table's name, with a number after it if another table has it."""
    keys, free, number = set(map(name_key, taken)), name, 1
    while name_key(free) in keys:
        free = f"{name} ({(number := number + 1)})"
    return free


_key = lru_cache(maxsize=4096)(name_key)


@lru_cache(maxsize=4096)
def _path_key(path: str) -> tuple[str, ...]:
    return tuple(map(name_key, path_parts(path)))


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
