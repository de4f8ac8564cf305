"""Declaring a column once, for its DataFrame, its CSV and its codebook entry."""

import csv
import io
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Literal

import numpy as np

from engine.types import FloatArray

if TYPE_CHECKING:  # pandas is slow to import, and some commands make no table
    import pandas as pd

_DTYPES = {"number": "float64", "integer": "Int64", "logical": "boolean"}


@dataclass(frozen=True)
class Column:
    """One column of a table.

    Attributes:
        decimals: of a number in CSV. A DataFrame holds it unrounded.
        title: if given, timelines and the live view show the column as a track under this title.
        span: the range of values that such a track draws.
        group: the heading that pickers list the track under.
    """

    name: str
    type: Literal["text", "number", "integer", "logical"]
    meaning: str
    unit: str = ""
    decimals: int = 4
    title: str = ""
    span: tuple[float, float] = (0, 1)
    group: str = ""

    def cells(self, values: Any) -> list[str]:
        """Return an array, a Series or one value as CSV cells. A missing value is empty."""
        is_text = self.type == "text"
        if hasattr(values, "to_numpy"):
            values = values.to_numpy(object if is_text else float, na_value=np.nan)
        # Most columns repeat a few values, so each is spelt once.
        if is_text:
            listed = np.array(values, object, ndmin=1).tolist()
            texts = {x: "" if x is None or x != x else _as_text(x) for x in set(listed)}
            return [texts[x] for x in listed]
        numbers = np.array(values, float, ndmin=1)
        if len(numbers) == 1:  # as in each of a batch of stills
            return self._spelt(numbers)
        distinct, codes = np.unique(numbers, return_inverse=True)
        return np.array(self._spelt(distinct), object)[codes].tolist()

    def _spelt(self, numbers: FloatArray) -> list[str]:
        if self.type == "logical":
            return ["" if x != x else "TRUE" if x else "FALSE" for x in numbers.tolist()]
        layout = f"%.{self.decimals * (self.type == 'number')}f"
        return ["" if x != x else layout % x for x in numbers.tolist()]


def seconds(name: str, meaning: str) -> Column:
    return Column(name, "number", meaning, "s", decimals=1)


def share(name: str, meaning: str, decimals: int = 4, title: str = "") -> Column:
    return Column(name, "number", meaning, "0 to 1", decimals, title)


def table(columns: Sequence[Column], data: Any) -> "pd.DataFrame":
    """Build a DataFrame of the declared columns from `data`. Those that it lacks are empty."""
    import pandas as pd

    if isinstance(data, dict):  # casting arrays is far quicker than casting a frame's columns
        data = data | {
            c.name: pd.array(data[c.name], _DTYPES[c.type])
            for c in columns
            if c.type in ("integer", "logical") and isinstance(data.get(c.name), np.ndarray)
        }
    frame = pd.DataFrame(data).reindex(columns=[column.name for column in columns])
    for column, dtype in zip(columns, frame.dtypes, strict=True):
        if dtype != (wanted := _DTYPES.get(column.type, dtype)):  # casting all is twice as slow
            frame[column.name] = frame[column.name].astype(wanted)
    return frame


def csv_pieces(columns: Sequence[Column], parts: Iterable[Any]) -> Iterator[bytes]:
    """Yield the parts as one table in UTF-8 CSV, which pandas, R and spreadsheets read anywhere.

    A part is a DataFrame, some rows, or a dictionary of arrays and single values. They come one at
    a time, so that a long table is never whole in memory.
    """
    yield _lines([[_as_text(column.name) for column in columns]])
    for part in parts:
        # `femap measure` passes dictionaries, and so avoids importing pandas.
        if not isinstance(part, Mapping):
            import pandas as pd

            part = dict(pd.DataFrame(part).items())
        count = max((len(each) for each in part.values() if np.ndim(each)), default=0)
        cells = (column.cells(part.get(column.name)) for column in columns)
        yield _lines(zip(*(x if len(x) == count else x * count for x in cells), strict=True))


CODEBOOK = [
    Column("table", "text", "The table's name."),
    Column("column", "text", "The column's name."),
    Column("meaning", "text", "What it holds."),
    Column("type", "text", "text, number, integer or logical."),
    Column("unit", "text", "Its unit or range, if it has one."),
]


def codebook(tables: Mapping[str, Sequence[Column]]) -> "pd.DataFrame":
    rows = [
        {"table": name, "column": column.name, **vars(column)}
        for name, columns in tables.items()
        for column in columns
    ]
    return table(CODEBOOK, rows)


def _as_text(value: object) -> str:
    """Return text for a cell, with an apostrophe first if a spreadsheet would run it."""
    return f"'{value}" if str(value).lstrip().startswith(("=", "+", "-", "@")) else str(value)


def _lines(rows: Iterable[Sequence[str]]) -> bytes:
    buffer = io.StringIO()
    csv.writer(buffer, lineterminator="\n").writerows(rows)
    return buffer.getvalue().encode()
