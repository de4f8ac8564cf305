"""Which program wrote a table of events, and which of its columns holds what."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from enum import StrEnum
from functools import cache
from itertools import chain, islice

from engine.errors import InputError
from femap.events import elan
from femap.events.times import UNITS
from femap.manifest import FILE_HEADERS, MAX_ROWS, SUBJECT_HEADERS
from femap.spreadsheets import check_size, header_key, possible_headers, rows_under
from femap.spreadsheets.limits import Cells

MAX_CELLS = 10**7
LISTED_COLUMNS = 12
SCOPE = ("subject", "group", "visit", "recording")
"""The columns that say whom a row is for."""
HOW_TO_CHOOSE = "Choose it on the preview under Results, with --{0}, or in Python with {0}=."


class Format(StrEnum):
    EVENTS = "FEMap Lab"  # what `read_events` returns
    BORIS = "BORIS"
    ELAN = "ELAN"
    PSYCHOPY = "PsychoPy"
    EPRIME = "E-Prime"
    BIDS = "BIDS"
    PLAIN = "plain"


@dataclass(frozen=True)
class Choice:
    """The columns and the unit that a person chose. The others are found by their names."""

    onset: str | None = None
    duration: str | None = None
    end: str | None = None
    stimulus: str | None = None
    unit: str | None = None

    def __post_init__(self) -> None:
        if self.unit not in (None, *UNITS):
            raise InputError(f"The unit is “{self.unit}”, but must be {' or '.join(UNITS)}.")
        if self.duration and self.end:
            raise InputError("Choose a column for the duration or for the end, not both.")


def _with_units(*names: str) -> tuple[str, ...]:
    return tuple(f"{name} {unit}" for name in names for unit in ("", "s", "sec", "ms", "msec"))


def _elan(time: str) -> list[tuple[str, ...]]:
    return [(f"{time} {form}",) for form in (*elan.TIME_FORMATS, "PAL", "NTSC")]


_ONSET = _with_units("start", "start time", "onset", "onset time", "begin", "begin time")
_END = _with_units("end", "end time", "offset", "stop", "stop time")
_NAMES = [("trial_type",), ("stimulus",), ("name", "label", "marker", "expression")]
_SCOPE: dict[str, Sequence[Sequence[str]]] = {
    "subject": [("subject", *SUBJECT_HEADERS)],
    "group": [("group",)],
    "visit": [("visit",)],
    "recording": [("recording", "file", *FILE_HEADERS)],
}
HEADERS: dict[Format, dict[str, Sequence[Sequence[str]]]] = {
    Format.EVENTS: {
        "onset": [("onset_s",)],
        "duration": [("duration_s",)],
        "stimulus": [("stimulus",)],
        **_SCOPE,
    },
    Format.BORIS: {
        "onset": [("Start (s)",), ("Time",)],
        "end": [("Stop (s)",)],
        "stimulus": [("Behavior",)],
        "status": [("Status",), ("Behavior type",)],
        "observation": [("Observation id",)],
        "media": [("Media file name",), ("Media file path",), ("Media file",), ("Source",)],
    },
    Format.ELAN: {
        "onset": _elan("Begin Time"),
        "end": _elan("End Time"),
        "duration": _elan("Duration"),
        "stimulus": [("Annotation",), *_NAMES],
        "tier": [("Tier",)],
        "observation": [("File",)],
    },
    # In a log, `file` or `group` is about the stimuli, and `Name` is the participant's.
    Format.PSYCHOPY: {"stimulus": _NAMES[:2], "subject": [("participant",)]},
    Format.EPRIME: {"stimulus": _NAMES[:2], "subject": [("Subject",)]},
    Format.BIDS: {"onset": [("onset",)], "duration": [("duration",)], "stimulus": _NAMES, **_SCOPE},
    Format.PLAIN: {
        "onset": [_ONSET],
        "end": [_END],
        "duration": [_with_units("duration")],
        "stimulus": [("stimulus", *_NAMES[-1]), ("trial_type",)],
        **_SCOPE,
    },
}
"""For each role, its headers in order of preference. Those in one tuple must not meet."""
RESERVED = {
    header_key(name) for role in HEADERS[Format.EVENTS].values() for names in role for name in names
}
"""The keys of the headers that no further column keeps, so that a result reads back the same."""


@dataclass(frozen=True)
class Sheet:
    header: list[str]
    rows: list[Cells]
    format: Format

    def places(self, choice: Choice) -> dict[str, int]:
        """The column that has each role, for the roles that the table has."""
        chosen = {role: name for role, name in vars(choice).items() if name and role != "unit"}
        places = {role: self._place_of(name) for role, name in chosen.items()}
        keys = list(map(header_key, self.header))
        for role, preferences in HEADERS[self.format].items():
            if role in places or (role in ("end", "duration") and {"end", "duration"} & {*places}):
                continue
            for names in preferences:
                wanted = set(map(header_key, names))
                found = [n for n, k in enumerate(keys) if k in wanted and n not in places.values()]
                if found[1:]:
                    how = "Remove one." if role in SCOPE else HOW_TO_CHOOSE.format(role)
                    raise InputError(
                        f"There are two columns for the {role}: {self._listed(found)}. {how}"
                    )
                if found:
                    places[role] = found[0]
                    break
        if self.format == Format.ELAN and "stimulus" not in places:
            tiers = [n for n, name in enumerate(self.header) if _is_tier(name)]
            if len(tiers) == 1:
                places["stimulus"] = tiers[0]
        return places

    def unit_of(self, place: int, choice: Choice) -> str | None:
        """None if nothing says what the column's numbers count."""
        name = self.header[place].casefold()
        if self.format == Format.ELAN and not name.endswith(" msec"):
            return "s"
        in_ms = self.format == Format.EPRIME or re.search(r"[ _(\[](ms|msec)[)\]]?$", name)
        return choice.unit or ("ms" if in_ms else "s" if self.format == Format.BORIS else None)

    def lacks(self, role: str, called: str) -> InputError:
        likely = [n for n, h in enumerate(self.header) if re.search(r"\.(started|OnsetTime)$", h)]
        listed = self._listed(likely if likely and role == "onset" else range(len(self.header)))
        return InputError(
            f"The table has no column {called}. {HOW_TO_CHOOSE.format(role)} It has: {listed}."
        )

    def _place_of(self, name: str) -> int:
        found = [n for n, header in enumerate(self.header) if header == name] or [
            n for n, header in enumerate(self.header) if header_key(header) == header_key(name)
        ]
        if found[1:]:
            raise InputError(f"There are two columns “{name}”. Remove one.")
        if not found:
            listed = self._listed(range(len(self.header)))
            raise InputError(f"The table has no column “{name}”. It has: {listed}.")
        return found[0]

    def _listed(self, places: Iterable[int]) -> str:
        names = [self.header[place][:40] for place in places if self.header[place]]
        return ", ".join(names[:LISTED_COLUMNS]) + (", …" if names[LISTED_COLUMNS:] else "")


def open_sheet(data: bytes, choice: Choice) -> Sheet:
    """The table under the first header that is known or chosen, or else under the wordiest row."""
    if elan.is_eaf(data):
        check_size(data)
        return sheet_of(elan.EAF_HEADER, elan.eaf_rows(data))
    words = []
    for (_, cells), below in possible_headers(data):
        keys = set(map(header_key, cells))
        words.append(sum(key[:1].isalpha() for key in keys))
        if _format_of(keys) or (choice.onset and header_key(choice.onset) in keys):
            return sheet_of(cells, below)
    begun = None
    for (number, cells), below in possible_headers(data):
        # ELAN starts with its first annotation, or with a comment on the media.
        if below is not begun and any(cells) and not cells[0].startswith("#"):
            begun = below
            if header := elan.header_for(cells, choice.unit):
                return sheet_of(header, chain([(number, cells)], below))
    if not words:
        raise InputError("The table has no rows.")
    (_, cells), below = next(islice(possible_headers(data), words.index(max(words)), None))
    return sheet_of(cells, below)


def sheet_of(header: Sequence[str], rows: Iterable[Cells]) -> Sheet:
    names = [" ".join(name.split()) for name in header]
    kept = rows_under(names, rows, range(len(names)), MAX_ROWS)
    if len(kept) * len(names) > MAX_CELLS:
        raise InputError(f"The table has more than {MAX_CELLS:,} cells, which is the limit.")
    return Sheet(names, kept, _format_of(set(map(header_key, names))) or Format.PLAIN)


def _format_of(keys: set[str]) -> Format | None:
    def has(kind: Format, role: str) -> bool:
        return not keys.isdisjoint(_keys_for(kind, role))

    has_onset = has(Format.PLAIN, "onset")
    has_name, has_end = has(Format.PLAIN, "stimulus"), has(Format.PLAIN, "end")
    is_coded = has(Format.BORIS, "status") or has(Format.BORIS, "observation") or not has_name
    signs = {
        Format.EVENTS: {"onsets", "durations", "stimulus"} <= keys,
        Format.BORIS: "behavior" in keys and has(Format.BORIS, "onset") and is_coded,
        Format.ELAN: has(Format.ELAN, "onset"),
        Format.PSYCHOPY: "psychopyversion" in keys or {"expname", "participant"} <= keys,
        Format.EPRIME: {"experimentname", "subject"} <= keys,
        Format.BIDS: {"onset", "duration"} <= keys,
        Format.PLAIN: has_onset and (has_name or has_end or has(Format.PLAIN, "duration")),
    }
    return next((kind for kind, is_so in signs.items() if is_so), None)


@cache
def _keys_for(kind: Format, role: str) -> set[str]:
    return {header_key(name) for names in HEADERS[kind][role] for name in names}


def _is_tier(name: str) -> bool:
    return bool(name) and not name.startswith(elan.TIMES) and name not in ("File", "File path")
