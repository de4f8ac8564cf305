"""Events, as stimulus programs, coding tools and people write them, and where they fall."""

from collections.abc import Mapping, Sequence
from os import PathLike
from typing import TYPE_CHECKING, TypeAlias

from femap.events.formats import ROLES, TIMES, Choice
from femap.events.placement import (
    Event,
    Fate,
    Placement,
    PlacementReport,
    Tally,
    rows_named,
    tallies,
)
from femap.events.rows import RowReader, about_row, tidy_stimulus
from femap.events.scopes import Matcher, RecordingInfo, Scope, TimeBase
from femap.events.sheets import frame_sheet, open_sheet
from femap.events.table import Events, check_known, trial_events
from femap.files import as_path, naming
from femap.spreadsheets import read_bytes

if TYPE_CHECKING:
    import pandas as pd

__all__ = [
    "ROLES",
    "TIMES",
    "Choice",
    "Event",
    "Events",
    "Fate",
    "Matcher",
    "Placement",
    "PlacementReport",
    "RecordingInfo",
    "RowReader",
    "Scope",
    "Tally",
    "TimeBase",
    "about_row",
    "check_known",
    "open_sheet",
    "read_events",
    "rows_named",
    "tallies",
    "tidy_stimulus",
    "trial_events",
]

EventSource: TypeAlias = "str | PathLike[str] | pd.DataFrame"


def read_events(
    events: EventSource,
    *,
    unit: str | Mapping[str, str] | None = None,
    tiers: str | Sequence[str] = (),
    clock: str | None = None,
    **columns: str | Sequence[str] | None,
) -> "pd.DataFrame":
    """Read a table's events: `onset_s`, `duration_s` (NaN for none), `stimulus`, and the rest.

    `subject`, `group`, `visit`, `recording` and `bids_entities` are there if the table or its
    file's name says whom its rows are for, and `onset_clock` if it was coded on the video.

    Args:
        unit: "s", "ms", "0.1ms" or "us"; or a dictionary of those by column.
        tiers: those of an ELAN or Praat file that hold the stimuli.
        clock: "video" if the times are a player's, which no offset moves; or "log".
        columns: a column's name for `onset`, `duration`, `end`, `stimulus`, `subject`, `group`,
            `visit` or `recording`, where the headers are not the usual ones. Times may lie in
            several. Those under `further` get no role, and those under `ignore` are dropped.
    """
    return open_events(events, Choice.of((), unit, tiers, clock, **columns)).to_data_frame()


def open_events(source: EventSource, choice: Choice | None = None) -> Events:
    """Read a file or a DataFrame, and warn of what it leaves out."""
    import pandas as pd

    from femap.interactive import warn

    choice = choice or Choice()
    if isinstance(source, pd.DataFrame):
        events = Events.read(frame_sheet(source), choice)
    else:
        with naming(path := as_path(source)):
            events = Events.read(open_sheet(read_bytes(path), choice), choice, str(path.absolute()))
    for note in events.notes:
        warn(note)
    return events
