"""A new table's rows, checked against the study. Nothing is stored."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cache, cached_property

from engine.errors import InputError
from engine.video.ticks import RATE
from femap.events.formats import Choice, open_sheet
from femap.events.table import EventTable, Value, about_row, event_table, first_few, rows_named
from femap.names import name_key
from webapp.markers.narrowing import Narrower, Target
from webapp.markers.placement import MarkerRow, Placement, Placer, Scope
from webapp.markers.reports import MarkerReport, report_on
from webapp.recordings.times import check_end, is_far_past
from webapp.studies.models import Study
from webapp.subjects.erased import ErasedCodes
from webapp.subjects.service import subjects_of

MAX_FURTHER_COLUMNS = 300
MAX_CELL_LENGTH = 300  # characters
_MAY_NAME_A_PERSON = re.compile("subject|participant|observation|description|media|source|name")


@dataclass(frozen=True)
class Contents:
    """A table's rows, and where they land today."""

    name: str
    rows: list[MarkerRow]
    placements: list[Placement]
    narrowed_to: str = ""
    further_columns: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)  # from reading its file

    @cached_property
    def report(self) -> MarkerReport:
        return report_on((row.number for row in self.rows), self.placements)

    @property
    def shared_by(self) -> int:
        """How many subjects get the rows that name no subject, group or recording."""
        for_all = (each for each in self.placements if not any(each.row.scope._replace(visit="")))
        return len({each.recording.subject_id for each in for_all})

    @property
    def landings(self) -> dict[int, list[str]]:
        """The ids of the recordings that get a marker, by the row's number."""
        landings = defaultdict(list)
        for each in self.placements:
            if each.mark:
                landings[each.row.number].append(each.recording.id)
        return landings


@contextmanager
def _about_file(name: str, is_one_of_many: bool) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise InputError(f"{name}: {error}" if is_one_of_many else str(error)) from error


def read_tables(files: Sequence[tuple[str, bytes]], choice: Choice) -> list[tuple[str, EventTable]]:
    """Each comes with its file's name."""
    tables = []
    for name, data in files:
        with _about_file(name, len(files) > 1):
            tables.append((name, event_table(open_sheet(data, choice), choice)))
    return tables


def check_tables(
    study: Study, placer: Placer, tables: Sequence[tuple[str, EventTable]], target: Target
) -> list[Contents]:
    narrower, erased = Narrower(subjects_of(study), placer.recordings, target), ErasedCodes()
    checked = []
    for name, table in tables:
        with _about_file(name, len(tables) > 1):
            columns, notes = _further(table, erased)
            rows, left_out = _without_erased(_rows(table, columns.values()), table.media, erased)
            rows, whom, narrowing = narrower.narrow(name, table, rows)
            if not table.has_unit:
                rows = _check_unit(rows, placer.place({"": rows}), table.is_plain)
            placements = list(placer.place({"": rows}))
            notes = [*table.notes, *left_out, *narrowing, *notes]
            checked.append(
                Contents(erased.hidden_in(name), rows, placements, whom, [*columns], notes)
            )
    return checked


def _further(table: EventTable, erased: ErasedCodes) -> tuple[dict[str, list[Value]], list[str]]:
    """The columns that are worth storing, and a note on any that are not."""
    kept: dict[str, list[Value]] = {}
    too_much = []
    for name, values in table.further.items():
        if not (distinct := set(values) - {None}):
            continue
        longest = max(len(text) for text in (name, *distinct) if isinstance(text, str))
        if longest > MAX_CELL_LENGTH or len(kept) == MAX_FURTHER_COLUMNS:
            too_much.append(name[:40])
        elif erased and _MAY_NAME_A_PERSON.search(name.lower()):
            kept[name] = [erased.hidden_in(v) if isinstance(v, str) else v for v in values]
        else:
            kept[name] = values
    note = (
        f"Columns that are not kept: {first_few(too_much)}. The limit is {MAX_FURTHER_COLUMNS} "
        f"further columns, with {MAX_CELL_LENGTH} characters in a cell."
    )
    return kept, [note] if too_much else []


def _rows(table: EventTable, columns: Iterable[list[Value]]) -> list[MarkerRow]:
    scope = cache(lambda subject, *others: Scope(name_key(subject), *others))
    return [
        MarkerRow(
            scope(e.subject, e.group, e.visit, e.recording),
            *(e.number, e.stimulus, e.onset, e.duration),
            further,
        )
        for e, *further in zip(table.events, *columns, strict=True)
    ]


def _without_erased(
    rows: list[MarkerRow], media: str, erased: ErasedCodes
) -> tuple[list[MarkerRow], list[str]]:
    def is_erased(scope: Scope) -> bool:
        file = scope.file or media
        return scope.subject_key in erased if scope.subject_key else erased.hidden_in(file) != file

    gone = {row.number for row in rows if is_erased(row.scope)}
    if len(gone) == len(rows):
        raise InputError("Every row is about a subject who was erased.")
    notes = [f"{rows_named(gone)}: left out for naming a subject who was erased."] if gone else []
    return [row for row in rows if row.number not in gone], notes


def _check_unit(
    rows: list[MarkerRow], placements: Iterable[Placement], is_plain: bool
) -> list[MarkerRow]:
    """Refuse times that cannot be seconds. A program's clock may start anywhere, so in its
    table only a duration can show that."""
    fits: dict[int, list[tuple[int, float]]] = defaultdict(list)
    for each in placements:
        if ticks := each.recording.ticks:
            fits[each.row.number].append((ticks, each.offset))
    longest = max((ticks for each in fits.values() for ticks, _ in each), default=0)
    for row in rows:
        if not (row.duration and row.number in fits):
            continue
        ticks, offset = max(fits[row.number], key=lambda fit: 2 * fit[0] - RATE * fit[1])
        start, end = row.ticks(offset)
        with about_row(row.number):
            if is_plain:
                # A row that its own recordings stop short of is only skipped.
                _check_end(end, ticks if start < ticks else longest)
            elif is_far_past(end - start, longest):
                raise InputError(
                    f"It lasts {row.duration:g} s, more than twice the {longest / RATE:.1f} s of "
                    "the longest recording that the table is for. Choose the unit: seconds or "
                    "milliseconds."
                )
    return [row._replace(is_checked=row.number in fits) for row in rows]


def _check_end(end: int, longest: int) -> None:
    try:
        check_end(end, longest)
    except InputError as error:
        raise InputError(f"{error} With the unit chosen, a clock may start anywhere.") from None
