"""Reading a CSV file or a workbook as people really save one."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from engine.errors import InputError
from femap.spreadsheets.limits import MAX_BYTES, MAX_COLUMNS, MAX_IGNORED_ROWS, TITLE_ROWS, Cells
from femap.spreadsheets.text import END, splittings
from femap.spreadsheets.workbook import sheets

NOTHING = {"na", "n/a", "#n/a", "nan", "null", "-", "–", "—"}
"""How R, pandas and people write an empty cell."""


@dataclass(frozen=True)
class TableRow:
    number: int  # as a spreadsheet shows it
    values: dict[str, str]  # every column, empty if the table lacks it

    def optional(self, column: str) -> str:
        """Return a cell, or an empty text if it says NA or the like.

        Do not use it for subjects, whose initials may be NA.
        """
        return "" if self.values[column].lower() in NOTHING else self.values[column]


def read_table(
    data: bytes, columns: Mapping[str, Sequence[str]], required: Sequence[str], max_rows: int
) -> list[TableRow]:
    """Return the rows below the first row that holds all `required` columns.

    `columns` gives each column's other names. Case, spaces and punctuation in them do not count.
    """
    names = {
        header_key(name): column for column, others in columns.items() for name in (column, *others)
    }
    closest: list[str] = []
    for (number, cells), below in possible_headers(data):
        header = [names.get(header_key(text)) for text in cells]
        if set(required) <= set(header):
            places, empty = _places(header, number), dict.fromkeys(columns, "")
            return [
                TableRow(row, empty | {name: cell(values, at) for name, at in places.items()})
                for row, values in rows_under(cells, below, list(places.values()), max_rows)
            ]
        closest = max(closest, [c for c in required if c in header], key=len)
    missing = " or ".join(f"“{column}”" for column in required if column not in closest)
    raise InputError(f"The table has no column {missing}. It needs: {', '.join(required)}.")


def read_bytes(path: Path) -> bytes:
    """Return a file's bytes, stopping one past the limit so that a larger file can be refused."""
    try:
        with path.open("rb") as file:
            return file.read(MAX_BYTES + 1)
    except OSError as error:
        raise InputError(f"The file cannot be read: {error.strerror}.") from error


def check_size(data: bytes) -> None:
    if len(data) > MAX_BYTES:
        raise InputError(f"The table is larger than the limit of {MAX_BYTES // 10**6} MB.")


def possible_headers(data: bytes) -> Iterator[tuple[Cells, Iterator[Cells]]]:
    """Yield each row that could be the header, with the rows below it.

    Those are the first rows of each sheet of a workbook, or of a text under each separator.
    """
    check_size(data)
    for rows in sheets(data) if data.startswith(b"PK") else splittings(data):
        for number, cells in islice(rows, TITLE_ROWS):
            if _has_text(cells[MAX_COLUMNS:]):
                raise InputError(
                    f"Row {number} has more than {MAX_COLUMNS:,} columns, which is the limit."
                )
            yield (number, cells[:MAX_COLUMNS]), rows


def header_key(name: str) -> str:
    return re.sub(r"[\W_]+", "", name.casefold())


def cell(cells: Sequence[str], place: int | None) -> str:
    return cells[place].strip() if place is not None and place < len(cells) else ""


def rows_under(
    header: Sequence[str], rows: Iterable[Cells], places: Sequence[int], max_rows: int
) -> list[Cells]:
    """Return the rows that have text in a column at `places`, except repeats of the header."""
    keys = {place: header_key(header[place]) for place in places}
    kept: list[Cells] = []
    for count, (number, cells) in enumerate(rows):
        if count - len(kept) > MAX_IGNORED_ROWS:
            raise InputError(
                f"The table has more than {MAX_IGNORED_ROWS:,} rows with nothing to read, "
                "which is the limit."
            )
        if cells and cells[-1].endswith(END):
            raise InputError(f"Row {number} opens a quote that is never closed.")
        is_empty = not any(text.strip() for at, text in enumerate(cells) if at in keys)
        if is_empty or all(header_key(cell(cells, at)) == key for at, key in keys.items()):
            continue
        if _has_text(cells[len(header) :]):
            raise InputError(
                f"Row {number} has more cells than the header. Put quotes around a value that "
                "holds the separator."
            )
        if len(kept) == max_rows:
            raise InputError(f"The table has more than {max_rows:,} rows, which is the limit.")
        kept.append((number, cells))
    if not kept:
        raise InputError("The table has a header but no rows.")
    return kept


def _has_text(cells: list[str]) -> bool:
    return bool("".join(cells).strip())


def _places(header: list[str | None], number: int) -> dict[str, int]:
    for column in filter(None, header):
        if header.count(column) > 1:
            raise InputError(f"Row {number}: there are two columns for “{column}”. Remove one.")
    return {column: place for place, column in enumerate(header) if column}
