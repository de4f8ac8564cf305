"""Which program wrote a table of events, and which of its columns holds what."""

import re
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from enum import StrEnum
from functools import cache
from typing import Self

from engine.errors import InputError
from femap.events import elan
from femap.events.scopes import TimeBase
from femap.manifest import FILE_HEADERS, SUBJECT_HEADERS
from femap.spreadsheets import header_key
from femap.spreadsheets.limits import Cells
from femap.times import UNITS

TIMES = ("onset", "duration", "end")
SCOPE = ("subject", "group", "visit", "recording")
"""The columns that say whom a row is for."""
ROLES = (*TIMES, "stimulus", *SCOPE, "further", "ignore")
_LISTED_COLUMNS = 12


class Format(StrEnum):
    EVENTS = "FEMap Lab"  # what `read_events` returns
    BORIS = "BORIS"
    OBSERVER = "Observer"
    ELAN = "ELAN"
    DATAVYU = "Datavyu"
    PSYCHOPY = "PsychoPy"
    EPRIME = "E-Prime"
    PRESENTATION = "Presentation"
    JSPSYCH = "jsPsych"
    BIDS = "BIDS"
    SUBTITLES = "SRT"
    AUDACITY = "Audacity"
    TEXTGRID = "TextGrid"
    PLAIN = "plain"


LOGS = {Format.PSYCHOPY, Format.EPRIME, Format.PRESENTATION, Format.JSPSYCH}
CODED = set(Format) - LOGS - {Format.EVENTS, Format.BIDS, Format.PLAIN}
"""The formats that are written while the recording plays, and so are on its clock."""
_USUAL_UNITS = {
    **dict.fromkeys(CODED, "s"),
    **dict.fromkeys((Format.EPRIME, Format.JSPSYCH, Format.DATAVYU), "ms"),
    Format.PRESENTATION: "0.1ms",
}


@dataclass(frozen=True)
class Choice:
    """The user's choices for reading a table. The rest is found from its headers.

    Attributes:
        roles: one of `ROLES`, by column. Only a time, `further` and `ignore` may have several.
        units: by column, or under the empty name for all.
    """

    roles: Mapping[str, str] = field(default_factory=dict)
    units: Mapping[str, str] = field(default_factory=dict)
    tiers: Sequence[str] = ()
    clock: str | None = None

    def __post_init__(self) -> None:
        given = {"role": self.roles.values(), "unit": self.units.values(), "clock": [self.clock]}
        for what, allowed in {"role": ROLES, "unit": UNITS, "clock": list(TimeBase)}.items():
            if wrong := [each for each in given[what] if each and each not in allowed]:
                raise InputError(f"The {what} is “{wrong[0]}”, but must be {', '.join(allowed)}.")
        if {"duration", "end"} <= {*self.roles.values()}:
            raise InputError("Choose a column for the duration or for the end, not both.")

    @classmethod
    def of(
        cls,
        columns: Iterable[str] = (),
        unit: str | Mapping[str, str] | None = None,
        tiers: str | Sequence[str] = (),
        clock: str | None = None,
        **by_role: str | Sequence[str] | None,
    ) -> Self:
        """Build it from `columns`, each `NAME=ROLE` or `NAME=ROLE:UNIT`, and from names by role."""
        roles = {name: role for role, names in by_role.items() for name in _listed(names)}
        units = {"": unit} if isinstance(unit, str) else dict(unit or {})
        for column in filter(None, columns):
            name, _, said = column.rpartition("=")
            if not (name and said):
                raise InputError(f"Write a column and its role as ID=subject, not “{column}”.")
            roles[name], _, units[name] = said.partition(":")
        return cls(roles, {n: u for n, u in units.items() if u}, _listed(tiers), clock or None)

    def columns_for(self, role: str) -> list[str]:
        return [name for name, own in self.roles.items() if own == role]


def _listed(names: str | Sequence[str] | None) -> list[str]:
    return list(filter(None, [names] if isinstance(names, str) else names or ()))


def _with_units(*names: str) -> tuple[str, ...]:
    return tuple(f"{name} {unit}" for name in names for unit in ("", "s", "sec", "ms", "msec"))


def _elan(time: str) -> list[tuple[str, ...]]:
    return [(f"{time} {form}",) for form in (*elan.TIME_FORMATS, "PAL", "NTSC")]


def _each(*names: str) -> list[tuple[str, ...]]:
    return [(name,) for name in names]


_Headers = dict[str, Sequence[Sequence[str]]]
_NAMES = [("trial_type",), ("stimulus",), ("name", "label", "marker", "expression")]
_SCOPE: _Headers = {
    "subject": [("subject", *SUBJECT_HEADERS)],
    "group": [("group",)],
    "visit": [("visit",)],
    "recording": [("recording",), ("file", *FILE_HEADERS)],
}
_PLAIN: _Headers = {
    "onset": [_with_units("start", "start time", "onset", "onset time", "begin", "begin time")],
    "end": [_with_units("end", "end time", "offset", "stop", "stop time")],
    "duration": [_with_units("duration")],
    "stimulus": [("stimulus", *_NAMES[-1]), ("trial_type",)],
    **_SCOPE,
}
HEADERS: dict[Format, _Headers] = {
    Format.EVENTS: {
        "onset": _each("onset_s"),
        "duration": _each("duration_s"),
        "stimulus": _each("stimulus"),
        "entities": _each("bids_entities"),
        "clock": _each("onset_clock"),
        **_SCOPE,
        "visit": _each("visit", "log_session"),
    },
    Format.BORIS: {
        "onset": _each("Start (s)", "Time"),
        "end": _each("Stop (s)"),
        "stimulus": _each("Behavior"),
        "status": _each("Status", "Behavior type"),
        "observation": _each("Observation id"),
        "media": _each("Media file name", "Media file path", "Media file"),
        "source": _each("Source"),
        "shift": _each("Time offset (s)"),
        "kind": _each("Observation type"),
    },
    Format.OBSERVER: {
        "onset": _each("Time_Relative_sf", "Time_Relative_hmsf"),
        "duration": _each("Duration_sf"),
        "stimulus": _each("Behavior"),
        "status": _each("Event_Type"),
        "observation": _each("Observation"),
    },
    Format.ELAN: {
        "onset": _elan("Begin Time"),
        "end": _elan("End Time"),
        "duration": _elan("Duration"),
        "stimulus": [("Annotation",), *_NAMES],
        "tier": _each("Tier"),
        "observation": _each("File"),
        "media": _each("Media file"),
    },
    Format.DATAVYU: {},
    # In a log, `file` or `group` is about the stimuli, and `Name` is the participant's.
    Format.PSYCHOPY: {
        "stimulus": _NAMES[:2],
        "subject": _each("participant"),
        "visit": _each("session"),
    },
    Format.EPRIME: {"stimulus": _NAMES[:2], "subject": _each("Subject"), "visit": _each("Session")},
    Format.PRESENTATION: {
        "onset": _each("Time"),
        "duration": _each("Duration"),
        "stimulus": _each("Code"),
        "subject": _each("Subject"),
        "status": _each("Event Type"),
    },
    Format.JSPSYCH: {
        "end": _each("time_elapsed"),
        "stimulus": _each("stimulus", "trial_type"),
        "subject": _SCOPE["subject"],
        "index": _each("trial_index"),
        "plugin": _each("trial_type"),
    },
    Format.BIDS: {"onset": [("onset",)], "duration": [("duration",)], "stimulus": _NAMES, **_SCOPE},
    Format.SUBTITLES: _PLAIN,
    Format.AUDACITY: _PLAIN,
    Format.TEXTGRID: _PLAIN | {"tier": _each("tier")},
    Format.PLAIN: _PLAIN,
}
"""Each format's headers for each role, best first. A table may have only one of each tuple."""
RESERVED = {
    header_key(name) for role in HEADERS[Format.EVENTS].values() for names in role for name in names
}
"""The keys of headers that a further column may not keep, so that a result reads back the same."""


@dataclass(frozen=True)
class Sheet:
    """A table's text.

    Attributes:
        given: by role, what holds for every row, as the lines above the header say.
        tiers: those that count unless others are chosen. None for all.
    """

    header: list[str]
    rows: list[Cells]
    format: Format
    given: Mapping[str, str] = field(default_factory=dict)
    tiers: Collection[str] | None = None

    def places(self, choice: Choice) -> dict[str, list[int]]:
        """Return the columns of each role that the table has."""
        places: dict[str, list[int]] = {}
        for name, role in choice.roles.items():
            places.setdefault(role, []).append(self.place_of(name))
        for role, found in places.items():
            if found[1:] and role not in (*TIMES, "further", "ignore"):
                raise InputError(f"Choose one column for the {role}, not {self._names(found)}.")
        keys, taken = list(map(header_key, self.header)), {n for v in places.values() for n in v}
        for role, preferences in HEADERS[self.format].items():
            has_length = {"end", "duration"} & {*places} and self.format != Format.JSPSYCH
            if role in places or (role in ("end", "duration") and has_length):
                continue
            for names in preferences:
                wanted = set(map(header_key, names))
                found = [n for n, key in enumerate(keys) if key in wanted and n not in taken]
                # if the header is there in two spellings, take the usual one
                if len({keys[n] for n in found}) == 1:
                    found = [n for n in found if self.header[n] in names] or found
                if found[1:]:
                    raise InputError(
                        f"There are two columns for the {role}: {self._names(found)}. "
                        f"{_how_to_choose(role)}"
                    )
                if found:
                    places[role], taken = found, taken | {*found}
                    break
        guesses = self._guesses(places)
        return {role: v for role, v in guesses.items() if v and taken.isdisjoint(v)} | places

    def _guesses(self, places: Mapping[str, list[int]]) -> dict[str, list[int]]:
        """Guess the columns of each role, in formats whose headers the experimenter names."""

        def matching(pattern: str) -> list[int]:
            return [n for n, name in enumerate(self.header) if re.fullmatch(pattern, name, re.I)]

        if self.format == Format.ELAN:
            tiers = matching(rf"(?!{'|'.join(elan.TIMES)}|File( path)?$).+")
            return {"stimulus": tiers * (len(tiers) == 1)}
        if self.format not in (Format.DATAVYU, Format.EPRIME) or "onset" in places:
            return {}
        onsets = matching(r".+\.onset(time)?")
        # E-Prime gives each procedure its own column. Two in one row are two things on screen.
        if any(sum(_is_number(row, at) for at in onsets) > 1 for _, row in self.rows):
            return {}
        stems = "|".join(re.escape(self.header[at].rpartition(".")[0]) for at in onsets)
        if self.format == Format.EPRIME:
            guesses = {"duration": matching(rf"({stems})\.duration") * ("end" not in places)}
            return guesses | {"onset": onsets, "stimulus": matching("condition")}
        codes = matching(rf"({stems})\.(?!(ordinal|onset|offset)$).+")
        ends = matching(rf"({stems})\.offset") * ("duration" not in places)
        return {"onset": onsets, "end": ends, "stimulus": codes[:1]}

    def unit_of(self, place: int, choice: Choice) -> str | None:
        """Return the unit of a column's numbers, or None if nothing says what it is."""
        name = self.header[place].casefold()
        if own := [unit for n, unit in choice.units.items() if n and self.place_of(n) == place]:
            return own[0]
        if self.format == Format.ELAN and not name.endswith(" msec"):
            return "s"
        in_ms = re.search(r"[ _(\[](ms|msec)[)\]]?$", name)
        return choice.units.get("") or ("ms" if in_ms else _USUAL_UNITS.get(self.format))

    def lacks(self, role: str, called: str) -> InputError:
        likely = [n for n, h in enumerate(self.header) if re.search(r"\.(started|onset)", h, re.I)]
        listed = self._names(likely if likely and role == "onset" else range(len(self.header)))
        return InputError(
            f"The table has no column {called}. {_how_to_choose(role)} It has: {listed}."
        )

    def place_of(self, name: str) -> int:
        found = [n for n, header in enumerate(self.header) if header == name] or [
            n for n, header in enumerate(self.header) if header_key(header) == header_key(name)
        ]
        if len(found) != 1:
            raise InputError(
                f"The table has {'several columns' if found else 'no column'} “{name[:80]}”. "
                f"It has: {self._names(range(len(self.header)))}."
            )
        return found[0]

    def _names(self, places: Iterable[int]) -> str:
        names = [self.header[place][:40] for place in places if self.header[place]]
        return ", ".join(names[:_LISTED_COLUMNS]) + (", …" if names[_LISTED_COLUMNS:] else "")


def _is_number(row: Sequence[str], place: int) -> bool:
    return place < len(row) and row[place][:1].isdigit()


def _how_to_choose(role: str) -> str:
    option = f"--column NAME={role}" if role in SCOPE else f"--{role}"
    return f"Choose it on the preview under Results, with {option}, or in Python with {role}=."


def format_of(header: Iterable[str]) -> Format | None:
    """Return the format that has such a header, if there is one."""
    names = [name.strip().casefold() for name in header]
    keys = set(map(header_key, names))

    def has(kind: Format, role: str) -> bool:
        return not keys.isdisjoint(_keys_for(kind, role))

    has_onset = has(Format.PLAIN, "onset")
    has_name, has_end = has(Format.PLAIN, "stimulus"), has(Format.PLAIN, "end")
    is_coded = has(Format.BORIS, "status") or has(Format.BORIS, "observation") or not has_name
    signs = {
        Format.EVENTS: {"onsets", "durations", "stimulus"} <= keys,
        Format.OBSERVER: has(Format.OBSERVER, "onset") and "behavior" in keys,
        Format.BORIS: "behavior" in keys and has(Format.BORIS, "onset") and is_coded,
        Format.ELAN: has(Format.ELAN, "onset"),
        Format.PSYCHOPY: "psychopyversion" in keys or {"expname", "participant"} <= keys,
        Format.EPRIME: {"experimentname", "subject"} <= keys,
        Format.PRESENTATION: {"eventtype", "code", "time", "ttime"} <= keys,
        Format.BIDS: {"onset", "duration"} <= keys,
        Format.JSPSYCH: {"trialtype", "trialindex", "timeelapsed"} <= keys and not has_onset,
        Format.DATAVYU: any(re.fullmatch(r"\w+\.ordinal", name) for name in names),
        Format.PLAIN: has_onset and (has_name or has_end or has(Format.PLAIN, "duration")),
    }
    return next((kind for kind, is_so in signs.items() if is_so), None)


@cache
def _keys_for(kind: Format, role: str) -> set[str]:
    return {header_key(name) for names in HEADERS[kind][role] for name in names}
