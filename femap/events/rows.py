"""A table's rows as events, by the conventions of the program that wrote it."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import cache
from itertools import pairwise

from engine.errors import InputError
from femap.events import jspsych
from femap.events.formats import CODED, RESERVED, SCOPE, TIMES, Choice, Format, Sheet
from femap.events.placement import Event, Value, rows_named
from femap.events.scopes import Scope, TimeBase
from femap.names import MAX_CODE_LENGTH, first_few, name_key, optional_name, tidy_name, tidy_visit
from femap.spreadsheets import NOTHING, cell, header_key
from femap.times import DATE_AND_TIME, DECIMALS, THOUSANDS_COMMA, check_decimal_signs, parse_seconds

MAX_NAME_LENGTH = 10_000
UNNAMED = "event"
_EMPTY = NOTHING | {"", "none", "."}
_NUMBER = re.compile(r"-?(0|[1-9]\d{0,14})(\.\d+)?([eE][+-]?\d\d?)?")
_COMMA_NUMBER = re.compile(r"-?\d+,\d+")
_DAY_FIRST = re.compile(r"(1[3-9]|[23]\d)[/-]\d\d?[/-]")
_PRESENTED = ("picture", "sound", "video", "nothing")  # Presentation's kinds of stimuli

_Row = tuple[Event, list[str]]


@contextmanager
def about_row(number: int) -> Iterator[None]:
    """Put the row's number in front of the message of any `InputError`."""
    try:
        yield
    except InputError as error:
        raise InputError(f"Row {number}: {error}") from error


def tidy_stimulus(name: str) -> str:
    return tidy_name(name, "marker's name", MAX_NAME_LENGTH)


class RowReader:
    """Reads a sheet's events.

    Attributes:
        is_plain: made by hand, where a gap is a mistake. In a program's table it is usual.
        has_unit: False if seconds are assumed.
        tiers: all that the table has, and whether each counts.
    """

    def __init__(self, sheet: Sheet, choice: Choice) -> None:
        self.sheet, self.format, self.choice = sheet, sheet.format, choice
        self.places, self.notes = sheet.places(choice), list[str]()
        self.is_plain = self.format == Format.PLAIN and not choice.columns_for("onset")
        if "onset" not in self.places and not (
            self.format == Format.JSPSYCH and "end" in self.places
        ):
            raise sheet.lacks("onset", "“onset” or “start”")
        if "stimulus" not in self.places and (self.is_plain or self.format == Format.ELAN):
            raise sheet.lacks("stimulus", "“name” or “trial_type”")
        columns = [at for role in TIMES for at in self.places.get(role, ())]
        self._units = {at: sheet.unit_of(at, choice) for at in columns}
        times = [(number, cell(row, at)) for number, row in sheet.rows for at in columns]
        check_decimal_signs(times)
        self.has_unit = bool(self._units[columns[0]] or DATE_AND_TIME.fullmatch(times[0][1]))
        # One cell that clearly has a decimal comma shows that 12,345 has one too.
        self._has_commas = not any("." in text for _, text in times) and any(
            "," in text and _COMMA_NUMBER.fullmatch(text) and not THOUSANDS_COMMA.fullmatch(text)
            for _, row in sheet.rows
            for text in row
        )
        self.tiers = self._tiers()
        self._scope, self._name = cache(_tidy_scope), cache(tidy_stimulus)  # most rows repeat them
        self._last_end, self._last_index = 0.0, -1
        self._pauses = jspsych.pauses(sheet) if self.format == Format.JSPSYCH else {}
        self._is_day_first = any(_DAY_FIRST.match(text) for _, text in times)

    def events(self) -> list[Event]:
        rows, skipped = [], []
        used = [at for role in (*TIMES, "stimulus", *SCOPE) for at in self.places.get(role, ())]
        for number, cells in self.sheet.rows:
            if not (any(cell(cells, at) for at in used) and self._is_event(cells)):
                continue
            if self._has_no_onset(cells):
                skipped.append(number)
                continue
            with about_row(number):
                rows.append((self._event(number, cells), cells))
        if not rows:
            raise InputError("No row has an onset. Choose other columns or tiers.")
        if skipped:
            self.notes.append(f"{rows_named(skipped)}: left out for having no onset.")
        if self.format == Format.PSYCHOPY:
            self._check_for_routine_clock(rows)
        rows = self._on_their_videos(rows)
        used += [at for role in ("ignore", "entities", "clock") for at in self.places.get(role, ())]
        if self.format == Format.ELAN:
            used += self.places.get("media", ())
        if self.format == Format.BORIS and "end" not in self.places:
            rows, used = self._paired(rows), [*used, *self.places.get("status", ())]
        return self._with_further(rows, used)

    def _place(self, cells: Sequence[str], role: str) -> int | None:
        """Return the column of a role. If it has several, return the first that this row fills."""
        places = self.places.get(role, ())
        filled = (at for at in places if not places[1:] or cell(cells, at).lower() not in _EMPTY)
        return next(filled, None)

    def _text(self, cells: Sequence[str], role: str) -> str:
        return cell(cells, self._place(cells, role)) or self.sheet.given.get(role, "")

    def _tiers(self) -> dict[str, bool]:
        names = dict.fromkeys(self._text(cells, "tier") for _, cells in self.sheet.rows)
        chosen = set(map(name_key, self.choice.tiers or self.sheet.tiers or names))
        if unknown := [t for t in self.choice.tiers if name_key(t) not in map(name_key, names)]:
            known = ", ".join(list(names)[:20]) or "none"
            raise InputError(f"The table has no tier “{unknown[0]}”. Its tiers: {known}.")
        return {name: name_key(name) in chosen for name in names if name}

    def _is_event(self, cells: Sequence[str]) -> bool:
        status = self._text(cells, "status").lower()
        if self.format == Format.PRESENTATION:
            return status in _PRESENTED
        if self.format == Format.OBSERVER:  # the row that starts a state already has its duration
            return status != "state stop"
        # Such an export has a column for each tier.
        if self.format == Format.ELAN and "tier" not in self.places:
            return bool(self._text(cells, "stimulus"))
        return self.tiers.get(self._text(cells, "tier"), True)

    def _has_no_onset(self, cells: Sequence[str]) -> bool:
        onset = self._text(cells, "onset" if "onset" in self.places else "end")
        if self.format == Format.BIDS and not self.choice.columns_for("onset"):
            return onset == "n/a"
        return not self.is_plain and onset.lower() in _EMPTY

    def _event(self, number: int, cells: Sequence[str]) -> Event:
        name = self._text(cells, "stimulus")
        if not self.is_plain and name in ("", "n/a"):
            name = self._text(cells, "tier") or self._text(cells, "plugin") or UNNAMED
        onset = (
            self._seconds(cells, "onset")
            if "onset" in self.places
            else self._jspsych_onset(number, cells)
        )
        duration = self._duration(cells, onset) or None
        is_live = self._text(cells, "kind").lower().startswith("live")
        clock = TimeBase.VIDEO if self.format in CODED and not is_live else TimeBase.LOG
        if clock == TimeBase.VIDEO and (shift := self._text(cells, "shift")).lower() not in _EMPTY:
            onset = round(onset - parse_seconds(shift, "time offset"), DECIMALS)
        said = self.choice.clock or self._text(cells, "clock").removesuffix("n/a") or clock
        scope = self._scope(*(self._text(cells, role) for role in (*SCOPE, "entities")), said)
        return Event(scope, number, self._name(name), onset, duration)

    def _jspsych_onset(self, number: int, cells: Sequence[str]) -> float:
        """Return a trial's start. jsPsych logs only ends, so it is the last end plus any pause."""
        end, text = self._seconds(cells, "end"), self._text(cells, "index")
        index = int(text) if text.isdecimal() and len(text) < 10 else self._last_index + 1
        onset, is_next = self._last_end * (index > 0), index in (0, self._last_index + 1)
        self._last_end, self._last_index = end, index
        if self._text(cells, "duration").lower() not in _EMPTY:
            return round(end - self._seconds(cells, "duration"), DECIMALS)
        if not is_next:
            raise InputError(
                f"Trial {index - 1} is not in the row before, so nothing says when this one began. "
                "Use the whole log, or choose a column for the duration."
            )
        return round(onset + self._pauses.get(number, 0), DECIMALS)

    def _seconds(self, cells: Sequence[str], role: str) -> float:
        place, text = self._place(cells, role), self._text(cells, role)
        if self._has_commas and _COMMA_NUMBER.fullmatch(text):
            text = text.replace(",", ".")
        if self._is_day_first:  # if one date clearly has its day first, all of them do
            text = re.sub(r"^(\d\d?)[/-](\d\d?)[/-]", r"\1.\2.", text)
        return parse_seconds(text, role, (place is not None and self._units[place]) or "s")

    def _duration(self, cells: Sequence[str], onset: float) -> float:
        end, length = self._text(cells, "end"), self._text(cells, "duration")
        # the stimulus lasted until a response
        if self.format == Format.EPRIME and (end == "0" or length == "-1"):
            return 0
        if self.format == Format.DATAVYU and not end.strip("0:"):  # a cell that was never ended
            return 0
        if "end" in self.places and (self.is_plain or end.lower() not in _EMPTY):
            duration = round(self._seconds(cells, "end") - onset, DECIMALS)
            if duration < 0:
                start = self._text(cells, "onset")
                raise InputError(f"The end ({end}) must come after the start ({start}).")
        elif length.lower() in _EMPTY:
            return 0
        elif (duration := self._seconds(cells, "duration")) < 0:
            raise InputError(f"The duration ({length}) is negative.")
        return duration

    def _check_for_routine_clock(self, rows: Sequence[_Row]) -> None:
        """Raise if the onsets count from each routine's start, as PsychoPy's can.

        It shows as onsets that are earlier than something that began in the trial before.
        """
        starts = [n for n, name in enumerate(self.sheet.header) if name.endswith(".started")]
        behind = 0
        for (_, before), (event, _) in pairwise(rows):
            texts = (cell(before, at) for at in starts)
            begun = [float(text) for text in texts if _NUMBER.fullmatch(text)]
            behind += bool(begun) and event.onset < max(begun) + 0.005
        if 3 * behind > len(rows) - 1:
            raise InputError(
                f"“{self.sheet.header[self.places['onset'][0]]}” counts from each routine's start, "
                "not from the experiment's, so it cannot be the onset. Choose a column that grows "
                "from trial to trial."
            )

    def _on_their_videos(self, rows: list[_Row]) -> list[_Row]:
        """Give each coded event to the video, or else the observation, that it was coded on."""
        if self.format not in CODED or "recording" in self.places:
            return rows
        observations = [self._text(cells, "observation") for _, cells in rows]
        has_several, videos, found = len(set(observations)) > 1, dict[str, str](), []
        for (event, cells), observation in zip(rows, observations, strict=True):
            names = (self._text(cells, role) for role in ("media", "source"))
            video = next((n for n in names if n.lower() not in {*_EMPTY, "not found"}), "")
            video = re.sub(r"(?i)^player #\d+: ?", "", video)
            own = _base_name(videos.setdefault(observation, video)) if observation else None
            if own not in (None, _base_name(video)):
                raise InputError(
                    f"Row {event.number}: the observation goes on in another video, "
                    f"{_base_name(video)}, so its times are not that video's own. Code each video "
                    "as an observation of its own."
                )
            video = videos.get(observation, video) or observation.removesuffix(".eaf") * has_several
            found.append((event._replace(scope=event.scope._replace(recording=video)), cells))
        return found

    def _paired(self, rows: list[_Row]) -> list[_Row]:
        """Return BORIS's START and STOP rows as one event each."""
        telling = re.compile(r"observationid|subject|behavior|modifiers?\d*")
        columns = [n for n, h in enumerate(self.sheet.header) if telling.fullmatch(header_key(h))]
        kept: dict[int, _Row] = {}
        started: dict[tuple[str, ...], list[int]] = defaultdict(list)
        for event, row in rows:
            status = self._text(row, "status").upper()
            if "status" in self.places and status not in ("START", "STOP", "POINT"):
                raise InputError(
                    f"Row {event.number}: “{status[:40]}” is not START, STOP or POINT."
                )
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
        return list(kept.values())

    def _with_further(self, rows: list[_Row], used: list[int]) -> list[Event]:
        columns: dict[str, list[Value]] = {}
        for place, name in enumerate(self.sheet.header):
            if name and place not in used:
                texts = [cell(cells, place) for _, cells in rows]
                columns[further_name(name, list(columns))] = self._typed(texts)
        if sum(self.tiers.values()) > 1 and not self.choice.tiers:
            counted = first_few([name[:40] for name, counts in self.tiers.items() if counts])
            self.notes.append(f"The tiers {counted} all count. Choose those that hold the stimuli.")
        names = tuple(columns)
        return [
            event._replace(columns=names, further=further)
            for (event, _), *further in zip(rows, *columns.values(), strict=True)
        ]

    def _typed(self, texts: list[str]) -> list[Value]:
        """Return a column's cells as numbers if all are numbers, and otherwise as text.

        A code such as 007 is text. In a column of text, `none` is kept, since it may name a
        condition.
        """
        distinct = set(texts)
        filled = {
            text: text.replace(",", ".") if self._has_commas else text
            for text in distinct
            if text.lower() not in _EMPTY
        }
        values: dict[str, Value]
        if filled and all(map(_NUMBER.fullmatch, filled.values())):
            values = {t: int(n) if n.lstrip("-").isdigit() else float(n) for t, n in filled.items()}
        else:
            values = {text: text for text in distinct - {"", "n/a", "NA"}}
        return list(map(values.get, texts))


def further_name(name: str, taken: Sequence[str]) -> str:
    """Return a further column's name, with `table_` in front if it is reserved or taken."""
    while header_key(name) in RESERVED or name in taken:
        name = f"table_{name}"
    return name


def _base_name(path: str) -> str:
    return re.split(r"[/\\]", path)[-1]


def _tidy_scope(subject: str, *others: str) -> Scope:
    group, visit, recording, entities, clock = ("" if t.lower() in NOTHING else t for t in others)
    # only n/a is empty here, since initials may be NA
    subject = "" if subject == "n/a" else subject
    return Scope(
        optional_name(subject, "subject's code", MAX_CODE_LENGTH) or "",
        optional_name(group, "group", 60) or "",
        tidy_visit(visit) or "",
        optional_name(recording, "recording", 1000) or "",
        optional_name(entities, "BIDS entities", 255) or "",
        str(Choice(clock=clock).clock or TimeBase.LOG),
    )
