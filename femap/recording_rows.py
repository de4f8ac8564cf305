"""Parting a frame or measures table into its recordings, and timing their rows."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from os import PathLike
from typing import Any

import numpy as np
import pandas as pd

from engine.errors import InputError
from engine.types import BoolArray, FloatArray
from engine.video.ticks import RATE

KEYS = ("subject", "group", "visit", "pair", "condition", "recording", "checksum", "face")
"""The columns that may tell recordings and people apart."""
USABLE = ("ok", "unfamiliar")
"""The statuses whose measures count."""


def each_recording(
    frames: pd.DataFrame, keys: Sequence[str] = KEYS
) -> Iterator[tuple[dict[str, Any], pd.DataFrame]]:
    """Yield each recording's values of those `keys` that the table has, and its rows by time."""
    check_table(frames)
    if frames.empty:
        return
    if not np.isfinite(numbers(frames, "time_s")).all():
        raise InputError("The table has a row without a time.")
    if "method" in frames and "method" not in keys:  # methods differ in their labels only
        frames = frames[frames.method == frames.method.iloc[0]]
    keys = [name for name in keys if name in frames]
    for values, rows in frames.groupby(keys, sort=False, dropna=False) if keys else [((), frames)]:
        if rows.time_s.duplicated().any():
            raise InputError(
                "The table has the same time twice. Tell its recordings apart by the columns "
                "`subject` and `recording`."
            )
        yield dict(zip(keys, values, strict=True)), rows.sort_values("time_s")


def is_doubted(rows: pd.DataFrame) -> bool:
    """Return whether a whole recording seems to show someone else. A stream doubts single rows."""
    return bool(rows.status.isin(["doubted"]).any() and not rows.status.isin(USABLE).any())


def check_table(frames: object) -> None:
    """Raise unless it is a frame table or a measures table."""
    columns = set(frames) if isinstance(frames, pd.DataFrame) else set()
    if not {"time_s", "status"} <= columns:
        advice = ""
        if {"timestamp", "success"} <= columns:
            advice = " It is in OpenFace's format. Measure without `format` to analyse it here."
        elif isinstance(frames, str | PathLike | list | tuple):
            advice = " Read a file with `pandas.read_csv`, and join tables with `pandas.concat`."
        raise InputError(
            "That is not a table as `Model.analyze` or `measure` gives, with `time_s` and "
            f"`status`.{advice}"
        )


def numbers(rows: pd.DataFrame, name: str) -> FloatArray:
    """Return a column with NaN for what is missing."""
    try:
        return rows[name].to_numpy(float, na_value=np.nan)
    except (TypeError, ValueError):
        raise InputError(f"The column {name} holds something other than numbers.") from None


class TimedRows:
    """One face's rows in one recording, in order of time and at any rate.

    Attributes:
        step: the usual time from a row to the next.
        starts, ends: each row's times in seconds. A row before a gap in the table lasts a `step`.
    """

    def __init__(self, rows: pd.DataFrame) -> None:
        self.rows, self.starts = rows, numbers(rows, "time_s")
        self._values: dict[str, FloatArray] = {}
        steps = np.diff(self.starts)
        self.step = float(np.median(steps)) if len(steps) else 1 / RATE
        # Cameras of variable rate hold a frame for some steps, which is no gap.
        is_gap = np.r_[steps > max(1.5 * self.step, 1.5 / RATE), True]
        self.ends = np.where(is_gap, self.starts + self.step, np.roll(self.starts, -1))

    @cached_property
    def durations(self) -> FloatArray:
        return self.ends - self.starts

    @cached_property
    def usable(self) -> BoolArray:
        return self.rows.status.isin(USABLE).to_numpy()

    @cached_property
    def expressions(self) -> np.ndarray:
        """Each row's `expression`; empty text where it has none, or does not count."""
        named = self.rows.expression.to_numpy(object, na_value="")
        return np.where(self.usable, named, "")

    def values(self, name: str) -> FloatArray:
        """Return a measure, with NaN where it does not count or the table lacks it.

        It is cached, so it must not be altered.
        """
        if name not in self._values:
            given = numbers(self.rows, name) if name in self.rows else np.nan
            self._values[name] = np.where(self.usable, given, np.nan)
        return self._values[name]
