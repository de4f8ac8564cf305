"""Writing CSV that pandas, R and spreadsheets read alike, in any locale."""

import csv
import io
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice

from engine.video.frames import RATE

Cells = Sequence[object]
ROWS_A_PIECE = 2000


def text(value: str | None) -> str:
    """A user's text, which an apostrophe keeps a spreadsheet from running as a formula."""
    value = value or ""
    return f"'{value}" if value.lstrip().startswith(("=", "+", "-", "@")) else value


def seconds(ticks: int) -> str:
    return f"{ticks / RATE:.1f}"


def number(value: float | None) -> str:
    return "" if value is None else f"{value:.4f}"


def truth(value: bool) -> str:
    return "TRUE" if value else "FALSE"


def csv_pieces(header: Cells, rows: Iterable[Cells]) -> Iterator[bytes]:
    """UTF-8, a little at a time, so that a long table is never whole in memory."""
    remaining = chain([header], rows)
    while piece := list(islice(remaining, ROWS_A_PIECE)):
        buffer = io.StringIO()
        csv.writer(buffer, lineterminator="\n").writerows(piece)
        yield buffer.getvalue().encode()
