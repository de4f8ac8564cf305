"""The rows of a CSV file, which is never decoded as a whole."""

import codecs
import csv
import io
from collections.abc import Iterator
from contextlib import suppress

from engine.errors import InputError
from webapp.tables.limits import SHEET_ROWS, TITLE_ROWS, TOO_LONG, Cells

DELIMITERS = ",;\t|"
LONGEST_ROW = 100_000  # characters
END = "\uffff"
"""Follows the text on a line of its own, where only a quote that was left open can take it in."""


def splittings(data: bytes) -> Iterator[Iterator[Cells]]:
    """The text cut up by each separator in turn. The right one shows by its header."""
    if not data:
        raise InputError("The file is empty.")
    encoding = _encoding(data)
    return (_split(data, encoding, delimiter) for delimiter in DELIMITERS)


def _encoding(data: bytes) -> str:
    is_wide = data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    for encoding in ("utf-16",) if is_wide else ("utf-8-sig", "windows-1252"):
        with (
            suppress(UnicodeError),
            io.TextIOWrapper(io.BytesIO(data), encoding, newline="") as text,
        ):
            while text.read(2**18):
                pass
            return encoding
    raise InputError("This is not a table that can be read. Save it as CSV (UTF-8) or xlsx.")


def _split(data: bytes, encoding: str, delimiter: str) -> Iterator[Cells]:
    number = length = 0  # of the row that is being read, which may span lines

    def lines() -> Iterator[str]:
        nonlocal number, length
        blank = f"{delimiter} \r\n"
        with io.TextIOWrapper(io.BytesIO(data), encoding, newline="") as text:
            while line := text.readline(LONGEST_ROW + 1):
                if length + len(line) > LONGEST_ROW:
                    raise InputError(
                        f"Row {number} opens a quote that is not closed within the limit of "
                        f"{LONGEST_ROW:,} characters."
                        if length
                        else f"Row {number + 1} cannot be read: it is longer than the limit of "
                        f"{LONGEST_ROW:,} characters."
                    )
                if not length:
                    number += 1
                    if number > SHEET_ROWS:
                        raise InputError(TOO_LONG)
                    if number > TITLE_ROWS and not line.strip(blank):
                        continue  # much quicker than splitting it
                length += len(line)
                yield line
        yield END

    try:
        for cells in csv.reader(lines(), delimiter=delimiter, skipinitialspace=True):
            length = 0
            if cells != [END]:
                yield number, cells
    except csv.Error as error:
        raise InputError(f"Row {number} cannot be read: {error}.") from error
