"""A table's rows as events."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache
from typing import NamedTuple

from engine.errors import InputError
from femap.events.formats import RESERVED, SCOPE, Choice, Format, Sheet
from femap.events.times import DECIMALS, check_decimal_signs, parse_seconds
from femap.names import (
    MAX_CODE_LENGTH,
    optional_name,
    path_parts,
    shortest_names,
    tidy_name,
    tidy_visit,
)
from femap.spreadsheets import NOTHING, cell, header_key

UNNAMED = "event"
TIMES = {"onset", "end", "duration"}
EMPTY = NOTHING | {"", "none"}
NAMED = 3
_NUMBER = re.compile(r"-?(0|[1-9]\d{0,14})(\.\d+)?([eE][+-]?\d\d?)?")

Value = str | float | None


class Event(NamedTuple):
    """An empty subject, group, visit or recording matches any."""

    number: int  # of its row, as a spreadsheet shows it
    stimulus: str
    onset: float  # seconds
    duration: float | None
    subject: str
    group: str
    visit: str
    recording: str


@dataclass(frozen=True)
class EventTable:
    events: list[Event]
    further: dict[str, list[Value]]  # the other columns, with a value for each event
    notes: list[str]
    media: str  # the name of the one video that was coded, if the table gives it
    is_plain: bool  # made by hand, rather than by a program
    has_unit: bool  # or else seconds were assumed


@contextmanager
def about_row(number: int) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise InputError(f"Row {number}: {error}") from error


def rows_named(numbers: Collection[int]) -> str:
    return f"{'Row' if len(numbers) == 1 else 'Rows'} {first_few(list(map(str, sorted(numbers))))}"


def first_few(names: Sequence[str]) -> str:
    more = f" and {len(names) - NAMED:,} more" if names[NAMED:] else ""
    return ", ".join(names[:NAMED]) + more


def event_table(sheet: Sheet, choice: Choice) -> EventTable:
    reader = _Reader(sheet, choice)
    events, rows, skipped = [], [], []
    for number, cells in sheet.rows:
        texts = {role: cell(cells, place) for role, place in reader.places.items()}
        if not any(texts.values()):
            continue
        if reader.has_no_onset(texts):
            skipped.append(number)
        elif reader.is_event(texts):
            with about_row(number):
                events.append(reader.event(number, texts))
            rows.append(cells)
    if not events:
        raise InputError(f"No row has an onset in “{sheet.header[reader.places['onset']]}”.")
    events, media = _by_observation(events, rows, reader.places)
    used = {reader.places.get(role) for role in (*TIMES, "stimulus", *SCOPE)}
    if sheet.format == Format.BORIS and "end" not in reader.places:
        events, rows = _paired(events, rows, sheet.header, reader.places)
        used.add(reader.places.get("status"))
    return EventTable(
        events,
        _further(sheet.header, rows, used),
        [f"{rows_named(skipped)}: left out for having no onset."] if skipped else [],
        media,
        reader.is_plain,
        reader.units["onset"] is not None,
    )


class _Reader:
    """A gap in a table that was made by hand is a mistake. In a program's it is usual."""

    def __init__(self, sheet: Sheet, choice: Choice) -> None:
        self.format, self.places = sheet.format, sheet.places(choice)
        self.is_chosen = bool(choice.onset)
        self.is_plain = sheet.format == Format.PLAIN and not self.is_chosen
        if "onset" not in self.places:
            raise sheet.lacks("onset", "“onset” or “start”")
        if "stimulus" not in self.places and (self.is_plain or self.format == Format.ELAN):
            raise sheet.lacks("stimulus", "“name” or “trial_type”")
        times = {r: at for r, at in self.places.items() if r in TIMES}
        self.units = {role: sheet.unit_of(place, choice) for role, place in times.items()}
        self._tidy_names = cache(_tidy_names)  # most rows repeat them
        check_decimal_signs([(n, cell(row, at)) for n, row in sheet.rows for at in times.values()])

    def has_no_onset(self, texts: dict[str, str]) -> bool:
        if self.format == Format.BIDS and not self.is_chosen:
            return texts["onset"] == "n/a"
        return not self.is_plain and texts["onset"].lower() in EMPTY

    def is_event(self, texts: dict[str, str]) -> bool:
        """Where ELAN gives each tier a column, the other tiers' rows are empty in this one."""
        return self.format != Format.ELAN or "tier" in texts or bool(texts["stimulus"])

    def event(self, number: int, texts: dict[str, str]) -> Event:
        name = texts.get("stimulus", "")
        if not self.is_plain and name in ("", "n/a"):
            name = texts.get("tier") or UNNAMED
        onset = self._seconds(texts, "onset")
        duration = self._duration(texts, onset) or None
        name, *scope = self._tidy_names(name, *(texts.get(role, "") for role in SCOPE))
        return Event(number, name, onset, duration, *scope)

    def _seconds(self, texts: dict[str, str], role: str) -> float:
        return parse_seconds(texts[role], role, self.units[role] or "s")

    def _duration(self, texts: dict[str, str], onset: float) -> float:
        if "end" in texts and (self.is_plain or texts["end"].lower() not in EMPTY):
            duration = round(self._seconds(texts, "end") - onset, DECIMALS)
            if duration < 0:
                raise InputError(
                    f"The end ({texts['end']}) must come after the start ({texts['onset']})."
                )
        elif texts.get("duration", "").lower() in EMPTY:
            return 0
        elif (duration := self._seconds(texts, "duration")) < 0:
            raise InputError(f"The duration ({texts['duration']}) is negative.")
        return duration


def _tidy_names(name: str, subject: str, *others: str) -> tuple[str, ...]:
    group, visit, recording = ("" if text.lower() in NOTHING else text for text in others)
    subject = "" if subject == "n/a" else subject  # but their initials may be NA
    return (
        tidy_name(name, "marker's name", 80),
        optional_name(subject, "subject's code", MAX_CODE_LENGTH) or "",
        optional_name(group, "group", 60) or "",
        tidy_visit(visit) or "",
        optional_name(recording, "recording", 1000) or "",
    )


def _by_observation(
    events: list[Event], rows: list[list[str]], places: dict[str, int]
) -> tuple[list[Event], str]:
    """Events that were coded on several videos, each for its own; or the one video's name."""
    if not places.keys() & {"observation", "media"}:
        return events, ""
    paths: dict[str, tuple[str, ...]] = {}
    observations = [cell(row, places.get("observation")) for row in rows]
    for event, row, observation in zip(events, rows, observations, strict=True):
        media = cell(row, places.get("media"))
        path = path_parts(
            re.sub(r"(?i)^player #\d+: ?", "", "" if media in ("NA", "n/a") else media)
        )
        path = path or path_parts(observation.removesuffix(".eaf")) or ("",)
        if paths.setdefault(observation, path) != path:
            raise InputError(
                f"Row {event.number}: the observation goes on in another video, {path[-1]}, so its "
                "times are not that video's own. Code each video as an observation of its own."
            )
    names = dict(zip(paths, shortest_names(list(paths.values())), strict=True))
    if len(set(names.values())) == 1:
        return events, names[observations[0]]
    return [e._replace(recording=names[o]) for e, o in zip(events, observations, strict=True)], ""


def _paired(
    events: list[Event], rows: list[list[str]], header: list[str], places: dict[str, int]
) -> tuple[list[Event], list[list[str]]]:
    """BORIS's START and STOP rows as one event each."""
    telling = re.compile(r"observationid|subject|behavior|modifiers?\d*")
    columns = [n for n, name in enumerate(header) if telling.fullmatch(header_key(name))]
    kept: dict[int, tuple[Event, list[str]]] = {}
    started: dict[tuple[str, ...], list[int]] = defaultdict(list)
    for event, row in zip(events, rows, strict=True):
        status = cell(row, places.get("status")).upper()
        if "status" in places and status not in ("START", "STOP", "POINT"):
            raise InputError(f"Row {event.number}: “{status[:40]}” is not START, STOP or POINT.")
        waiting = started[tuple(cell(row, column) for column in columns)]
        if status != "STOP":
            kept[event.number] = event, row
            waiting += [event.number] * (status == "START")
            continue
        start, cells = kept[waiting.pop()] if waiting else (None, row)
        if start is None or start.onset > event.onset:
            raise InputError(f"Row {event.number}: “{event.stimulus}” has a STOP but no START.")
        duration = round(event.onset - start.onset, DECIMALS) or None
        kept[start.number] = start._replace(duration=duration), cells
    if number := min((n for waiting in started.values() for n in waiting), default=0):
        raise InputError(f"Row {number}: “{kept[number][0].stimulus}” has a START but no STOP.")
    return [event for event, _ in kept.values()], [row for _, row in kept.values()]


def _further(
    header: list[str], rows: list[list[str]], used: Collection[int | None]
) -> dict[str, list[Value]]:
    columns: dict[str, list[Value]] = {}
    for place, name in enumerate(header):
        if name and place not in used:
            while header_key(name) in RESERVED or name in columns:
                name = f"table_{name}"
            columns[name] = _typed([cell(row, place) for row in rows])
    return columns


def _typed(texts: list[str]) -> list[Value]:
    """Numbers if all of them are. Codes such as 007 are not, and `none` may name a condition."""
    distinct = set(texts)
    filled = [text for text in distinct if text.lower() not in EMPTY]
    values: dict[str, Value]
    if filled and all(map(_NUMBER.fullmatch, filled)):
        values = {t: int(t) if t.lstrip("-").isdigit() else float(t) for t in filled}
    else:
        values = {text: text for text in distinct - {"", "n/a", "NA"}}
    return list(map(values.get, texts))
