"""Declaring a column once, for its DataFrame, its CSV and its codebook entry."""

import csv
import io
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Literal

if TYPE_CHECKING:  # commands that make no table do not wait for it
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

    def cells(self, values: "pd.Series") -> list[str]:
        """The values as CSV cells. A missing one is empty."""
        spellings: dict[str, Callable[[Any], str]] = {
            "text": _as_text,
            "number": lambda value: f"{float(value):.{self.decimals}f}",
            "integer": lambda value: str(int(value)),
            "logical": lambda value: "TRUE" if value else "FALSE",
        }
        # Most columns repeat a few values. A missing one gets the code -1.
        codes, distinct = values.array.factorize()
        spelt = [*map(spellings[self.type], distinct.tolist()), ""]
        return [spelt[code] for code in codes.tolist()]


def seconds(name: str, meaning: str) -> Column:
    return Column(name, "number", meaning, "s", decimals=1)


def share(name: str, meaning: str, decimals: int = 4, title: str = "") -> Column:
    return Column(name, "number", meaning, "0 to 1", decimals, title)


def table(columns: Sequence[Column], data: Any) -> "pd.DataFrame":
    """The declared columns of anything that makes a DataFrame. One that it lacks is empty."""
    import pandas as pd

    frame = pd.DataFrame(data).reindex(columns=[column.name for column in columns])
    for column, dtype in zip(columns, frame.dtypes, strict=True):
        if dtype != (wanted := _DTYPES.get(column.type, dtype)):  # casting all is twice as slow
            frame[column.name] = frame[column.name].astype(wanted)
    return frame


def csv_pieces(columns: Sequence[Column], parts: Iterable[Any]) -> Iterator[bytes]:
    """The parts as one table in UTF-8 CSV, which pandas, R and spreadsheets read in any locale.

    It comes a part at a time, so that a long table is never whole in memory.
    """
    import pandas as pd

    yield _lines([[_as_text(column.name) for column in columns]])
    for part in parts:
        frame = pd.DataFrame(part)  # not `table`, whose casts cost more than a short part's cells
        given, empty = dict(frame.items()), [""] * len(frame)
        cells = (c.cells(given[c.name]) if c.name in given else empty for c in columns)
        yield _lines(zip(*cells, strict=True))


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
    """An apostrophe keeps a spreadsheet from running a user's text as a formula."""
    return f"'{value}" if str(value).lstrip().startswith(("=", "+", "-", "@")) else str(value)


def _lines(rows: Iterable[Sequence[str]]) -> bytes:
    buffer = io.StringIO()
    csv.writer(buffer, lineterminator="\n").writerows(rows)
    return buffer.getvalue().encode()
