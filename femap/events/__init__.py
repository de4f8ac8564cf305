"""Tables of events, as BIDS, BORIS, ELAN, PsychoPy, E-Prime and people write them."""

import warnings
from collections.abc import Mapping, Sequence
from os import PathLike

import pandas as pd

from femap.events.formats import SCOPE, Choice, Sheet, open_sheet, sheet_of
from femap.events.table import EventTable, event_table
from femap.files import as_path, naming
from femap.spreadsheets import read_bytes

DEFAULT_SECONDS = 2.0
"""How long an event lasts that has no duration."""


def read_events(
    events: str | PathLike[str] | pd.DataFrame,
    *,
    onset: str | None = None,
    duration: str | None = None,
    end: str | None = None,
    stimulus: str | None = None,
    unit: str | None = None,
) -> pd.DataFrame:
    """A table's events: `onset_s`, `duration_s` (NaN for none), `stimulus`, and its other columns.

    The keywords name columns whose headers are not the usual ones, and `unit` is "s" or "ms".
    `subject`, `group`, `visit` and `recording` are there if the table says whom its rows are
    for, and are missing in a row that is for all.
    """
    choice = Choice(onset, duration, end, stimulus, unit)
    if isinstance(events, pd.DataFrame):
        table = event_table(_sheet(events), choice)
    else:
        with naming(path := as_path(events)):
            table = event_table(open_sheet(read_bytes(path), choice), choice)
    for note in table.notes:
        warnings.warn(note, stacklevel=2)
    times = [(event.onset, event.duration, event.stimulus) for event in table.events]
    return event_frame(times, _scope(table) | table.further)


def event_frame(
    events: Sequence[tuple[float, float | None, str]], further: Mapping[str, Sequence[object]]
) -> pd.DataFrame:
    """From (onset, duration, stimulus) triples, and the columns that go with them."""
    types = {"onset_s": float, "duration_s": float, "stimulus": str}
    own = {
        name: pd.Series([event[n] for event in events], dtype=kind)
        for n, (name, kind) in enumerate(types.items())
    }
    return pd.DataFrame({**own, **further})


def _scope(table: EventTable) -> dict[str, Sequence[object]]:
    columns = {name: [getattr(event, name) or None for event in table.events] for name in SCOPE}
    return {name: values for name, values in columns.items() if any(values)}


def _sheet(frame: pd.DataFrame) -> Sheet:
    """Its rows are numbered as in a file, where the header is row 1."""
    rows = frame.astype(object).where(frame.notna(), "n/a").to_numpy()
    cells = ([_text(value) for value in row] for row in rows)
    return sheet_of(list(map(str, frame.columns)), enumerate(cells, 2))


def _text(value: object) -> str:
    if isinstance(value, pd.Timedelta):
        return f"{value.total_seconds()} s"
    # A column of whole numbers with a gap holds floats.
    return str(value).removesuffix(".0") if isinstance(value, float) else str(value)
