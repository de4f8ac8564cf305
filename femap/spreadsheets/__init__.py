"""Reading a CSV file or a workbook as people really save one."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import islice

from engine.errors import InputError
from femap.spreadsheets.limits import MAX_BYTES, MAX_COLUMNS, MAX_IGNORED_ROWS, TITLE_ROWS, Cells
from femap.spreadsheets.text import END, splittings
from femap.spreadsheets.workbook import sheets

__all__ = ["MAX_BYTES", "TableRow", "read_table"]

NOTHING = {"na", "n/a", "#n/a", "nan", "null", "-", "–", "—"}
"""How R, pandas and people write an empty cell."""


@dataclass(frozen=True)
class TableRow:
    number: int  # as a spreadsheet shows it
    values: dict[str, str]  # every column, empty if the table lacks it

    def optional(self, column: str) -> str:
        """Empty also where the cell says that it is. Not for subjects, whose initials may be NA."""
        return "" if self.values[column].lower() in NOTHING else self.values[column]


def read_table(
    data: bytes, columns: Mapping[str, Sequence[str]], required: Sequence[str], max_rows: int
) -> list[TableRow]:
    """The rows below the first that holds all `required` columns.

    `columns` gives each column's other names. Case, spaces and punctuation in them do not count.
    """
    if len(data) > MAX_BYTES:
        raise InputError(f"The table is larger than the limit of {MAX_BYTES // 10**6} MB.")
    names = {_key(name): column for column, others in columns.items() for name in (column, *others)}
    closest: list[str] = []
    for rows in sheets(data) if data.startswith(b"PK") else splittings(data):
        for number, cells in islice(rows, TITLE_ROWS):
            if _has_text(cells[MAX_COLUMNS:]):
                raise InputError(
                    f"Row {number} has more than {MAX_COLUMNS:,} columns, which is the limit."
                )
            header = [names.get(_key(cell)) for cell in cells[:MAX_COLUMNS]]
            if set(required) <= set(header):
                return _lines(rows, _places(header, number), list(columns), len(header), max_rows)
            closest = max(closest, [c for c in required if c in header], key=len)
    missing = " or ".join(f"“{column}”" for column in required if column not in closest)
    raise InputError(f"The table has no column {missing}. It needs: {', '.join(required)}.")


def _key(name: str) -> str:
    return re.sub(r"[\W_]+", "", name.casefold())


def _has_text(cells: list[str]) -> bool:
    return bool("".join(cells).strip())


def _places(header: list[str | None], number: int) -> dict[str, int]:
    for column in filter(None, header):
        if header.count(column) > 1:
            raise InputError(f"Row {number}: there are two columns for “{column}”. Remove one.")
    return {column: place for place, column in enumerate(header) if column}


def _lines(
    rows: Iterable[Cells], places: dict[str, int], columns: list[str], width: int, max_rows: int
) -> list[TableRow]:
    lines: list[TableRow] = []
    for count, (number, cells) in enumerate(rows):
        if count - len(lines) > MAX_IGNORED_ROWS:
            raise InputError(
                f"The table has more than {MAX_IGNORED_ROWS:,} rows with nothing to read, "
                "which is the limit."
            )
        if cells and cells[-1].endswith(END):
            raise InputError(f"Row {number} opens a quote that is never closed.")
        values = {c: cells[place].strip() for c, place in places.items() if place < len(cells)}
        is_header_again = all(_key(values.get(column, "")) == _key(column) for column in places)
        if not any(values.values()) or is_header_again:
            continue
        if _has_text(cells[width:]):
            raise InputError(
                f"Row {number} has more cells than the header. Put quotes around a value that "
                "holds the separator."
            )
        if len(lines) == max_rows:
            raise InputError(f"The table has more than {max_rows:,} rows, which is the limit.")
        lines.append(TableRow(number, dict.fromkeys(columns, "") | values))
    if not lines:
        raise InputError("The table has a header but no rows.")
    return lines
