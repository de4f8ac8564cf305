"""Placing events on a recording, and reporting those that do not fit."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from enum import StrEnum
from typing import NamedTuple

from engine.video.ticks import RATE
from femap.events.scopes import RecordingInfo, Scope, TimeBase
from femap.names import NAMED, first_few
from femap.times import DECIMALS, is_far_past

DEFAULT_SECONDS = 2.0
"""The length of an event that has no duration."""

Value = str | float | None


class Event(NamedTuple):
    """A row of a table, or a marker that was placed by hand."""

    scope: Scope
    number: int  # of its row, as a spreadsheet shows it
    stimulus: str
    onset: float  # seconds on its scope's clock
    duration: float | None
    columns: Sequence[str] = ()  # the names of its table's further columns
    further: Sequence[Value] = ()
    # False if its unit was assumed, and there was no recording to check that against.
    is_checked: bool = True
    table: str = ""
    id: str = ""

    def ticks(self, shift: float = 0) -> tuple[int, int]:
        """Return its start and end, at least a tick apart."""
        onset = self.onset + shift
        start = round(RATE * round(onset, DECIMALS))
        end = round(RATE * round(onset + (self.duration or DEFAULT_SECONDS), DECIMALS))
        return start, max(end, start + 1)


class EventStatus(StrEnum):
    """What became of an event on a recording. Each value is a phrase for a notice."""

    PLACED = "placed"
    EARLY = "begins before the recording does"
    CLIPPED = "cut short at the recording's end"
    BEFORE_START = "skipped for ending before the recording's start"
    PAST_END = "skipped for starting past the recording's end"
    FAR_PAST = "skipped for ending beyond twice the recording's length (are the times in seconds?)"
    UNCLEAR = (
        "skipped because the names of files and folders leave open which recording it is for "
        "(import it again, and say for which subject, visit or recording)"
    )
    OMITTED = "taken off by hand"
    UNREAD = "waiting until the recording has been read"
    NO_OFFSET = "waiting for the offset, without which it is outside the recording"


class Placement(NamedTuple):
    """An event on one recording."""

    event: Event
    onset: float  # on the clock of `time_s`
    status: EventStatus
    span: tuple[int, int] | None = None  # the ticks that lie within the recording, if it counts

    @property
    def is_trial(self) -> bool:
        """Whether the event counts as a trial. One outside the recording is a missing trial."""
        return self.status not in (EventStatus.OMITTED, EventStatus.UNCLEAR, EventStatus.FAR_PAST)


def place(
    events: Iterable[Event], fits: Mapping[Scope, bool], recording: RecordingInfo
) -> list[Placement]:
    """Place events on a recording, in order of time. `fits` comes from `Matcher.fit`."""
    shifts: dict[str, float] = {TimeBase.LOG: recording.offset, TimeBase.VIDEO: -recording.lead_in}
    omitted, found = set(recording.omitted), []
    for event in events:
        shift = shifts.get(event.scope.clock, 0)
        onset = round(event.onset + shift, DECIMALS)
        if not fits[event.scope]:
            found.append(Placement(event, onset, EventStatus.UNCLEAR))
        elif event.id in omitted:
            found.append(Placement(event, onset, EventStatus.OMITTED))
        else:
            found.append(Placement(event, onset, *_fit(event, shift, recording.ticks)))
    landed = {each.event.table for each in found if each.span}
    for index, (event, onset, status, _) in enumerate(found):
        is_outside = status in (EventStatus.PAST_END, EventStatus.BEFORE_START)
        if is_outside and event.table not in landed and event.scope.clock == TimeBase.LOG:
            found[index] = Placement(event, onset, EventStatus.NO_OFFSET)
    return sorted(found, key=lambda p: (p.onset, p.event.stimulus, p.event.duration or 0))


def _fit(
    event: Event, shift: float, ticks: int | None
) -> tuple[EventStatus, tuple[int, int] | None]:
    if ticks is None:
        return EventStatus.UNREAD, None
    start, end = event.ticks(shift)
    if start >= ticks:
        return EventStatus.PAST_END, None
    if end <= 0:
        return EventStatus.BEFORE_START, None
    if event.duration and not event.is_checked and is_far_past(end, ticks):
        return EventStatus.FAR_PAST, None
    status = (
        EventStatus.EARLY
        if start < 0
        else EventStatus.CLIPPED
        if end > ticks
        else EventStatus.PLACED
    )
    return status, (max(start, 0), min(end, ticks))


Tally = dict[str, list[int]]
"""The numbers of one table's rows on one recording, by the name of their `EventStatus`."""


def tallies(placements: Iterable[Placement]) -> dict[str, Tally]:
    """Return the `Tally` of each table."""
    found: dict[str, Tally] = {}
    for event, _, status, _ in placements:
        found.setdefault(event.table, {}).setdefault(status.name, []).append(event.number)
    return found


@dataclass
class PlacementReport:
    """What a table does to a study's recordings, in counts and notices."""

    unmatched: list[int] = field(default_factory=list)  # the rows that are for no recording
    markers: Counter[str] = field(default_factory=Counter)  # by the recording's name
    without_offset: Counter[str] = field(default_factory=Counter)  # likewise
    faults: dict[EventStatus, dict[tuple[int, ...], list[str]]] = field(
        default_factory=lambda: defaultdict(dict)
    )

    def add(self, recording: str, tally: Tally) -> None:
        for name, rows in tally.items():
            if (status := EventStatus[name]) in (
                EventStatus.PLACED,
                EventStatus.EARLY,
                EventStatus.CLIPPED,
            ):
                self.markers[recording] += len(rows)
            if status == EventStatus.NO_OFFSET:
                self.without_offset[recording] += len(rows)
            elif status != EventStatus.PLACED:
                self.faults[status].setdefault(tuple(rows), []).append(recording)

    @property
    def is_waiting(self) -> bool:
        return EventStatus.UNREAD in self.faults

    @property
    def has_faults(self) -> bool:
        """Whether any row has a fault. Waiting for a reading or an offset is not a fault."""
        return bool(self.faults.keys() - {EventStatus.UNREAD} or self.unmatched)

    @property
    def notices(self) -> list[str]:
        notices = []
        for status, groups in sorted(self.faults.items()):
            for rows, recordings in list(groups.items())[:NAMED]:
                notices.append(f"{rows_named(rows)}: {status}, on {first_few(recordings)}.")
            if rest := set[int]().union(*list(groups)[NAMED:]):
                notices.append(f"{rows_named(rest)}: {status}, on some recordings.")
        if self.unmatched:
            notices.append(
                f"{rows_named(self.unmatched)}: no recording for analysis has that subject, group, "
                "visit, folder and name yet. If such a column is about the stimuli, import the "
                "table again with its role set to further."
            )
        return notices


def rows_named(numbers: Collection[int]) -> str:
    return f"{'Row' if len(numbers) == 1 else 'Rows'} {first_few(list(map(str, sorted(numbers))))}"
