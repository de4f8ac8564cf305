"""Reading a CSV file or a workbook as people really save one."""

import csv
import io
import logging
import re
import zipfile
import zlib
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import time
from itertools import chain, islice
from typing import Any
from xml.etree.ElementTree import ParseError

import openpyxl
from bs4 import UnicodeDammit

from engine.errors import InputError

ENCODINGS = ("utf-8", "windows-1252", "utf-16le", "utf-16be")
DELIMITERS = ",;\t|"
TITLE_ROWS = 30
"""How far down the header may stand."""
LARGEST_BYTES = 50 * 10**6
LARGEST_UNPACKED_BYTES = 4 * LARGEST_BYTES
WIDEST = 200
SHEET_ROWS = 2**20
"""All that a spreadsheet can hold. A file may number a row far beyond."""
NOTHING = {"na", "n/a", "#n/a", "nan", "null", "-", "–", "—"}
"""How R, pandas and people write an empty cell."""
END = "\uffff"
"""Follows the text on a line of its own, where only a quote that was left open can take it in."""

Cells = tuple[int, list[str]]

logging.getLogger("bs4").setLevel(logging.ERROR)  # it would warn beside our own message


@dataclass(frozen=True)
class Line:
    number: int  # as a spreadsheet shows it
    values: dict[str, str]  # every column, empty if the table lacks it

    def optional(self, column: str) -> str:
        """Empty also where the cell says that it is. Not for subjects, whose initials may be NA."""
        return "" if self.values[column].lower() in NOTHING else self.values[column]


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
        if cells and cells[-1].endswith(END):
            raise InputError(f"Row {number} opens a quote that is never closed.")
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
    if not data:
        raise InputError("The file is empty.")
    decoded = UnicodeDammit(data, user_encodings=["utf-8", "windows-1252"])
    if decoded.contains_replacement_characters or decoded.original_encoding not in ENCODINGS:
        raise InputError("This is not a table that can be read. Save it as CSV (UTF-8) or xlsx.")
    for delimiter in DELIMITERS:
        yield _split(decoded.unicode_markup or "", delimiter)


def _split(text: str, delimiter: str) -> Iterator[Cells]:
    lines = chain(io.StringIO(text, newline=""), [END])
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True)
    try:
        for number, cells in enumerate(reader, 1):
            if cells != [END]:
                yield number, [cell.strip() for cell in cells[:WIDEST]]
    except csv.Error as error:
        raise InputError(f"Row {reader.line_num} cannot be read: {error}.") from error


def _sheets(data: bytes) -> Iterator[Iterator[Cells]]:
    with _refusing_damage():
        with zipfile.ZipFile(io.BytesIO(data)) as packed:
            unpacked = sum(member.file_size for member in packed.infolist())
        if unpacked > LARGEST_UNPACKED_BYTES:
            raise InputError(
                f"The workbook unpacks to more than {LARGEST_UNPACKED_BYTES // 10**6} MB, "
                "which is the limit. Save the one sheet as CSV."
            )
        book = openpyxl.load_workbook(io.BytesIO(data), read_only=True, data_only=True)
    return map(_rows, book.worksheets)


def _rows(sheet: Any) -> Iterator[Cells]:
    sheet.reset_dimensions()  # some programs state too few rows, and the rest would be lost
    blank = None  # the rows of a gap, which may be a million, are all one object
    with _refusing_damage():
        for number, row in enumerate(islice(sheet.iter_rows(max_col=WIDEST), SHEET_ROWS), 1):
            if row is not blank and any(cell.value is not None for cell in row):
                yield number, [_text(cell) for cell in row]
            else:
                blank = row


@contextmanager
def _refusing_damage() -> Iterator[None]:
    try:
        yield
    except (zipfile.BadZipFile, zlib.error, LookupError, OSError, ValueError, ParseError) as error:
        raise InputError("This workbook cannot be opened. Save it as xlsx or CSV.") from error


def _text(cell: Any) -> str:
    value = cell.value
    if isinstance(value, float) and value.is_integer():
        return str(int(value))
    if isinstance(value, time) and "s" not in cell.number_format.lower():
        # A spreadsheet takes 3:10 for hours and minutes, but shows it as it was typed.
        return f"{value.hour}:{value.minute:02d}"
    return "" if value is None else str(value).strip()
