"""Checking new marker tables against a study, without storing anything."""

import hashlib
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

from engine.errors import InputError
from femap.events import (
    Choice,
    Events,
    EventStatus,
    Matcher,
    Placement,
    PlacementReport,
    Scope,
    check_known,
    open_sheet,
    rows_named,
    tallies,
)
from femap.names import first_few, shown_name
from webapp.markers.placement import StudyMarkers
from webapp.messages import counted
from webapp.recordings.models import Recording
from webapp.subjects.erased import ErasedCodes

MAX_FURTHER_COLUMNS = 300
MAX_CELL_LENGTH = 10_000  # characters
_MAY_NAME_A_PERSON = re.compile("subject|participant|observation|description|media|source|name")


@dataclass
class TableContents:
    """A new table's rows, and where they land on the study's present recordings.

    Attributes:
        placements: by the recording's id.
    """

    name: str
    events: Events
    narrowed_to: str
    markers: StudyMarkers
    placements: dict[str, list[Placement]] = field(default_factory=dict)

    @property
    def source(self) -> str:
        """A digest of the file's whole path, or "" for an upload."""
        path = "/".join(self.events.path).encode(errors="replace")
        return hashlib.sha256(path).hexdigest() if self.events.path[1:] else ""

    @cached_property
    def report(self) -> PlacementReport:
        matched = {each.event.number for own in self.placements.values() for each in own}
        report = PlacementReport([r.number for r in self.events.rows if r.number not in matched])
        for id_, own in self.placements.items():
            for tally in tallies(own).values():
                report.add(self.markers.names[id_], tally)
        return report

    @property
    def shared_by(self) -> int:
        """How many subjects get the rows that name no subject, group or recording."""
        for_all = {s for s in self.events.by_scope if not (s.subject or s.group or s.recording)}
        ids = (
            i for i, own in self.placements.items() if any(p.event.scope in for_all for p in own)
        )
        return len({self.markers.recordings[id_].subject for id_ in ids})

    @property
    def landings(self) -> dict[int, list[str]]:
        """The names of the recordings that get a marker, by the row's number."""
        landings = defaultdict(list)
        for id_, own in self.placements.items():
            for each in (each for each in own if each.span or each.status == EventStatus.NO_OFFSET):
                landings[each.event.number].append(self.markers.names[id_])
        return landings


def reach_of(*reports: PlacementReport) -> str:
    """Say how many markers land, and how many wait for an offset."""

    def said(counts: list[Counter[str]], link: str) -> str:
        markers, recordings = sum(c.total() for c in counts), len(set[str]().union(*counts))
        return f"{counted(markers, 'marker')} {link} {counted(recordings, 'recording')}"

    landed, waiting = [r.markers for r in reports], [r.without_offset for r in reports]
    parts = [said(landed, "on")] if any(landed) or not any(waiting) else []
    return " and ".join(parts + [said(waiting, "waiting for the offset of")] * any(waiting))


def place_tables(tables: Sequence[TableContents], beside: Iterable[Scope]) -> None:
    """Fill in each table's `placements`. `beside` has the scopes of the study's other tables."""
    known = list(tables[0].markers.recordings.values())
    events = Events([r._replace(table=str(n)) for n, t in enumerate(tables) for r in t.events.rows])
    matcher = Matcher([*events.by_scope, *beside], known)
    for table in tables:
        table.placements = {}
    for recording in known:
        for each in events.of(recording, matcher):
            tables[int(each.event.table)].placements.setdefault(recording.id, []).append(each)


@contextmanager
def _about_file(path: str, is_one_of_many: bool) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        name = shown_name(path.rpartition("/")[2])
        raise InputError(f"{name}: {error}" if is_one_of_many else str(error)) from error


def read_tables(files: Sequence[tuple[str, bytes]], choice: Choice) -> list[Events]:
    """Read each (name or path, contents) pair as a table of events."""
    tables = []
    for path, data in files:
        with _about_file(path, len(files) > 1):
            tables.append(Events.read(open_sheet(data, choice), choice, path))
    return tables


def check_tables(
    markers: StudyMarkers, tables: Sequence[Events], whom: Mapping[str, str], only: Recording | None
) -> list[TableContents]:
    """Check new tables, and narrow them to `whom` the importer named or to the `only` recording."""
    known, erased, checked = list(markers.recordings.values()), ErasedCodes(markers.study), []
    for events in tables:
        with _about_file(events.path[-1], len(tables) > 1):
            events = _without_erased(events, erased)
            if only:
                own = [each._replace(is_for_trials=True) for each in known]
                check_known(events, own, subject=only.subject.code, recording=only.name)
                siblings = [each for each in known if each.subject == only.subject.code]
                events = events.only_for(markers.recordings[only.id], siblings)
            else:
                check_known(events, known, **whom)
                events = events.narrowed(known, **whom)
            events = _storable(events, erased).with_unit_checked(known)
            name = erased.hidden_in(shown_name(events.path[-1]))
            checked.append(TableContents(name, events, events.narrowed_to, markers))
    place_tables(checked, ())
    return checked


def _storable(events: Events, erased: ErasedCodes) -> Events:
    """Drop the further columns that are empty or too large, and hide erased codes in the others."""
    kept, too_much = dict[str, Sequence[Any]](), []
    columns = zip(*(row.further for row in events.rows), strict=True)
    for name, values in zip(events.rows[0].columns, columns, strict=True):
        if not (distinct := set(values) - {None}):
            continue
        longest = max(len(text) for text in (name, *distinct) if isinstance(text, str))
        if longest > MAX_CELL_LENGTH or len(kept) == MAX_FURTHER_COLUMNS:
            too_much.append(name[:40])
        elif erased and _MAY_NAME_A_PERSON.search(name.lower()):
            kept[name] = tuple(erased.hidden_in(v) if isinstance(v, str) else v for v in values)
        else:
            kept[name] = values
    note = (
        f"Columns that are not kept: {first_few(too_much)}. The limit is {MAX_FURTHER_COLUMNS} "
        f"further columns, with {MAX_CELL_LENGTH:,} characters in a cell."
    )
    names, rows = tuple(kept), zip(events.rows, *kept.values(), strict=True)
    return replace(
        events,
        rows=[row._replace(columns=names, further=further) for row, *further in rows],
        notes=[*events.notes, *[note] * bool(too_much)],
    )


def _without_erased(events: Events, erased: ErasedCodes) -> Events:
    def is_erased(scope: Scope) -> bool:
        if scope.subject:
            return scope.subject in erased or scope.subject.removeprefix("sub-") in erased
        return erased.hidden_in(scope.recording) != scope.recording

    gone = [row.number for s, rows in events.by_scope.items() if is_erased(s) for row in rows]
    if len(gone) == len(events.rows):
        raise InputError("Every row is about a subject who was erased.")
    if not gone:
        return events
    note = f"{rows_named(gone)}: left out for naming a subject who was erased."
    return replace(
        events.rescoped(lambda s: None if is_erased(s) else s), notes=[*events.notes, note]
    )
