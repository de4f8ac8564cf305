"""Reading a CSV file or a workbook as people really save one."""

import csv
import io
import re
import zipfile
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import islice
from xml.etree.ElementTree import ParseError

import charset_normalizer
import openpyxl

from engine.errors import InputError

DELIMITERS = ",;\t|"
TITLE_ROWS = 30
"""How far down the header may stand."""
LARGEST_BYTES = 50 * 10**6
LARGEST_UNPACKED_BYTES = 4 * LARGEST_BYTES
WIDEST = 200
SHEET_ROWS = 2**20
"""All that a spreadsheet can hold. A file may number a row far beyond."""

Cells = tuple[int, list[str]]


@dataclass(frozen=True)
class Line:
    number: int  # as a spreadsheet shows it
    values: dict[str, str]  # every column, empty if the table lacks it


def read_table(
    data: bytes, columns: Mapping[str, Sequence[str]], required: Sequence[str], most_rows: int
) -> list[Line]:
    """The rows below the first that holds all `required` columns.

    `columns` gives each column's other names. Case, spaces and punctuation in them do not count.
    """
    if len(data) > LARGEST_BYTES:
        raise InputError(f"The table is larger than the limit of {LARGEST_BYTES // 10**6} MB.")
    names = {_key(name): column for column, others in columns.items() for name in (column, *others)}
    closest: list[str] = []
    for rows in _sheets(data) if data.startswith(b"PK") else _splittings(data):
        for number, cells in islice(rows, TITLE_ROWS):
            header = [names.get(_key(cell)) for cell in cells]
            if set(required) <= set(header):
                return _lines(rows, _places(header, number), list(columns), len(cells), most_rows)
            closest = max(closest, [c for c in required if c in header], key=len)
    missing = " or ".join(f"“{column}”" for column in required if column not in closest)
    raise InputError(f"The table has no column {missing}. It needs: {', '.join(required)}.")


def _key(name: str) -> str:
    return re.sub(r"[\W_]+", "", name.casefold())


def _places(header: list[str | None], number: int) -> dict[str, int]:
    for column in filter(None, header):
        if header.count(column) > 1:
            raise InputError(f"Row {number}: there are two columns for “{column}”. Remove one.")
    return {column: place for place, column in enumerate(header) if column}


def _lines(
    rows: Iterable[Cells], places: dict[str, int], columns: list[str], width: int, most_rows: int
) -> list[Line]:
    lines: list[Line] = []
    for number, cells in rows:
        values = {c: cells[place] for c, place in places.items() if place < len(cells)}
        is_header_again = all(_key(values.get(column, "")) == _key(column) for column in places)
        if not any(values.values()) or is_header_again:
            continue
        if any(cells[width:]):
            raise InputError(
                f"Row {number} has more cells than the header. Put quotes around a value that "
                "holds the separator."
            )
        if len(lines) == most_rows:
            raise InputError(f"The table has more than {most_rows:,} rows, which is the limit.")
        lines.append(Line(number, dict.fromkeys(columns, "") | values))
    if not lines:
        raise InputError("The table has a header but no rows.")
    return lines


def _splittings(data: bytes) -> Iterator[Iterator[Cells]]:
    """The text cut up by each separator in turn. The right one shows by its header."""
    decoded = charset_normalizer.from_bytes(data, cp_isolation=["utf_8", "utf_16", "cp1252"]).best()
    if decoded is None:
        raise InputError("This is not a table that can be read. Save it as CSV (UTF-8) or xlsx.")
    for delimiter in DELIMITERS:
        yield _split(str(decoded), delimiter)


def _split(text: str, delimiter: str) -> Iterator[Cells]:
    reader = csv.reader(io.StringIO(text, newline=""), delimiter=delimiter, skipinitialspace=True)
    try:
        for number, cells in enumerate(reader, 1):
            yield number, [cell.strip() for cell in cells[:WIDEST]]
    except csv.Error as error:
        raise InputError(f"Row {reader.line_num} cannot be read: {error}.") from error


def _sheets(data: bytes) -> Iterator[Iterator[Cells]]:
    try:
        with zipfile.ZipFile(io.BytesIO(data)) as packed:
            if sum(member.file_size for member in packed.infolist()) > LARGEST_UNPACKED_BYTES:
                raise InputError(
                    f"The workbook unpacks to more than {LARGEST_UNPACKED_BYTES // 10**6} MB, "
                    "which is the limit. Save the one sheet as CSV."
                )
        workbook = openpyxl.load_workbook(io.BytesIO(data), read_only=True, data_only=True)
    except (zipfile.BadZipFile, KeyError, OSError, ValueError, ParseError) as error:
        raise InputError("This workbook cannot be opened. Save it as xlsx or CSV.") from error
    for sheet in workbook.worksheets:
        rows = islice(sheet.iter_rows(max_col=WIDEST, values_only=True), SHEET_ROWS)
        yield (
            (number, [_text(cell) for cell in row])
            for number, row in enumerate(rows, 1)
            if row.count(None) < len(row)
        )


def _text(cell: object) -> str:
    if isinstance(cell, float) and cell.is_integer():
        return str(int(cell))
    return "" if cell is None else str(cell).strip()
