"""Events, as stimulus programs, coding tools and people write them, and where they fall."""

from collections.abc import Mapping, Sequence
from os import PathLike
from typing import TYPE_CHECKING, TypeAlias

from femap.events.formats import ROLES, TIMES, Choice
from femap.events.placement import (
    Event,
    EventStatus,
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
from femap.interactive import warn
from femap.spreadsheets import read_bytes

if TYPE_CHECKING:
    import pandas as pd

__all__ = [
    "ROLES",
    "TIMES",
    "Choice",
    "Event",
    "EventStatus",
    "Events",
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
    """Read a table of events, such as a stimulus program's log, into a tidy DataFrame.

    Args:
        events: a DataFrame, or the path of a table or of an ELAN or Praat file.
        unit: the unit of the times: "s", "ms", "0.1ms" or "us"; or a dictionary of those by column.
        tiers: the tiers of an ELAN or Praat file that hold the stimuli.
        clock: "video" if the times are a player's, which no offset moves; or "log".
        columns: the name of the column that holds `onset`, `duration`, `end`, `stimulus`,
            `subject`, `group`, `visit` or `recording`, where the headers are not the usual ones, as
            in `onset="face.started"`. A time may be spread over a list of columns. Columns named
            under `further` are kept without a role, and those under `ignore` are dropped.

    Returns:
        A row for each event, with `onset_s`, `duration_s` (NaN if it has none), `stimulus` and the
        table's other columns. It has `subject`, `group`, `visit`, `recording` and `bids_entities`
        if the table or its file's name says whom the rows are for, and `onset_clock` if the events
        were coded on the video.
    """
    return open_events(events, Choice.of((), unit, tiers, clock, **columns)).to_data_frame()


def open_events(source: EventSource, choice: Choice | None = None) -> Events:
    """Read a file or a DataFrame, and warn of what it leaves out."""
    import pandas as pd

    choice = choice or Choice()
    if isinstance(source, pd.DataFrame):
        events = Events.read(frame_sheet(source), choice)
    else:
        with naming(path := as_path(source)):
            events = Events.read(open_sheet(read_bytes(path), choice), choice, str(path.absolute()))
    for note in events.notes:
        warn(note)
    return events
