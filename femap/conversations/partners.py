"""Finding the conversations in a measures table, and putting their people on one clock."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd

from engine.errors import InputError
from engine.runs import SLACK
from engine.types import FloatArray
from engine.video.ticks import RATE
from femap.analysis import RECORDING
from femap.columns import Column
from femap.measure_episodes import episodes_of
from femap.recording_rows import TimedRows, each_recording
from femap.summaries import VISIT

SMILE = "au12"
MAX_DAYS = 7
PAIR = Column("pair", "text", "The name of the two people who are in a conversation.")
CONDITION = Column("condition", "text", "The condition in which the conversation was held.")
NAMES = [PAIR, CONDITION, VISIT, RECORDING]
"""The columns that may tell conversations apart."""


class Conversation(NamedTuple):
    """One conversation: its values of `NAMES`, and each person's rows by their face's number."""

    names: dict[str, Any]
    faces: dict[int, TimedRows]


def conversations_in(a: pd.DataFrame, b: pd.DataFrame | None = None) -> Iterator[Conversation]:
    """Yield the conversations in one table, or in two that each hold one of the partners.

    A conversation is a recording or, in a table with that column, a `pair`.
    """
    table = a if b is None else _joined(a, b)
    if not isinstance(table, pd.DataFrame) or table.empty or not {"time_s", "status"} <= {*table}:
        list(each_recording(table))  # raises an error that says what is wrong, if anything is
        return
    has_pairs = "pair" in table
    keys = named_by(table.columns) + ["checksum"] * ("checksum" in table and not has_pairs)
    # An export has a shared video once for each subject, who is face 0 in their own rows.
    whose = ["subject", "recording"] * has_pairs + ["face"]
    if "checksum" in keys:
        whose = ["subject", *whose]
    if has_pairs:
        table = table[table.pair.notna()]
    for values, rows in table.groupby(keys, sort=False, dropna=False) if keys else [((), table)]:
        if "method" not in rows and rows.filter([*whose, "time_s"]).duplicated().any():
            raise InputError(
                "The table has the same face at the same time twice. Tell its conversations apart "
                "by the column `recording`, or by `pair` and `condition`."
            )
        people = sorted(each_recording(rows, whose), key=lambda person: str(person[0]))
        numbers = pd.to_numeric(pd.Series([who.get("face") for who, _ in people]), errors="coerce")
        if not (numbers.is_unique and (numbers % 1 == 0).all()):  # each had a camera of their own
            numbers = pd.Series(range(len(people)))
        faces = {int(numbers[i]): TimedRows(people[i][1]) for i in numbers.argsort()}
        yield Conversation(dict(zip(keys, values, strict=True)), faces)


def named_by(columns: Sequence[str] | pd.Index) -> list[str]:
    """Return the columns that name a conversation. A pair may have two recordings."""
    names = [column.name for column in NAMES if column.name in columns]
    return [name for name in names if name != "recording" or "pair" not in names]


def name_columns(a: pd.DataFrame, b: pd.DataFrame | None) -> list[Column]:
    """Return the `NAMES` that a result of these tables starts with."""
    names = named_by(a.columns) if b is None else _shared_names(a, b)
    return [column for column in NAMES if column.name in names]


def _shared_names(a: pd.DataFrame, b: pd.DataFrame) -> list[str]:
    return named_by(a.columns.intersection(b.columns)) if "pair" in a and "pair" in b else []


def _joined(a: pd.DataFrame, b: pd.DataFrame) -> pd.DataFrame:
    if not isinstance(b, pd.DataFrame):
        raise InputError(
            "The second argument is the partner's table. Give options by name, as in "
            '`measures=["au12"]`.'
        )
    if not isinstance(a, pd.DataFrame):
        return a
    keys, parts = _shared_names(a, b), []
    for face, (which, own) in enumerate((("first", a), ("second", b))):
        people = list(each_recording(own, [*keys, "subject", "recording", "face"]))
        if len({repr([who[key] for key in keys]) for who, _ in people}) < len(people):
            raise InputError(
                f"The {which} table has several faces or recordings, but must hold one partner. "
                "Filter it, or give both tables a column `pair` that says who belongs together."
            )
        if not people:
            raise InputError(f"The {which} table has no rows.")
        others = {"subject", "checksum", "method", *(column.name for column in NAMES)} - {*keys}
        parts += [r.drop(columns=[*others], errors="ignore").assign(face=face) for _, r in people]
    return pd.concat(parts, ignore_index=True)


@dataclass(frozen=True)
class TickSeries:
    """A measure at each tick from the `first` on, with NaN where it was not seen."""

    first: int
    values: FloatArray

    @classmethod
    def of(cls, timed: TimedRows, values: FloatArray) -> Self:
        """Resample the rows' values. Faster rows are averaged, and slower ones interpolated."""
        if not (seen := np.isfinite(values)).any():
            return cls(0, np.empty(0))
        times = timed.starts[seen] * RATE
        if times[-1] - times[0] > MAX_DAYS * 86_400 * RATE:
            raise InputError(f"The times of one face span more than {MAX_DAYS} days.")
        # To the nearest tick, in such a way that rounding in a CSV file moves no row.
        _, bins = np.unique(np.floor(times + 0.51), return_inverse=True)
        counts = np.bincount(bins)
        times, means = (np.bincount(bins, each) / counts for each in (times, values[seen]))
        ticks = np.arange(round(times[0]), round(times[-1]) + 1)
        after = np.searchsorted(times, ticks).clip(max=len(times) - 1)
        before = (after - 1).clip(0)
        is_near = np.minimum(abs(times[after] - ticks), abs(times[before] - ticks)) <= 0.5 + SLACK
        is_between = times[after] - times[before] <= 1.5 * max(timed.step * RATE, 1)
        values = np.where(is_near | is_between, np.interp(ticks, times, means), np.nan)
        return cls(int(ticks[0]), values)

    @property
    def end(self) -> int:
        return self.first + len(self.values)

    def between(self, start: int, end: int) -> FloatArray:
        """Return the values at these ticks, which may reach beyond the track."""
        values = np.full(max(end - start, 0), np.nan)
        if (low := max(start, self.first)) < (high := min(end, self.end)):
            values[low - start : high - start] = self.values[low - self.first : high - self.first]
        return values


def together(a: TickSeries, b: TickSeries) -> range:
    """Return the ticks from the first to the last at which both are seen."""
    start, end = max(a.first, b.first), min(a.end, b.end)
    both = np.flatnonzero(np.isfinite(a.between(start, end) + b.between(start, end)))
    return range(start + both[0], start + both[-1] + 1) if len(both) else range(0)


def smiling(timed: TimedRows) -> TickSeries:
    """Return 1 during the episodes of `SMILE`, and otherwise 0."""
    marks = np.zeros(len(timed.starts))
    for episode in episodes_of(timed, SMILE):
        marks[episode.first : episode.last + 1] = 1
    track = TickSeries.of(timed, marks + 0 * timed.values(SMILE))
    return TickSeries(track.first, track.values.round())
