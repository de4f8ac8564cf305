"""The rows of a CSV file."""

import csv
import io
import logging
from collections.abc import Iterator

from engine.errors import InputError
from femap.spreadsheets.limits import SHEET_ROWS, TITLE_ROWS, TOO_LONG, Cells

CODECS = {
    "utf-8": "utf-8-sig",
    "windows-1252": "cp1252",
    "utf-16le": "utf-16",
    "utf-16be": "utf-16",
}
"""For each encoding that tables are saved in, the codec that drops its byte order mark."""
DELIMITERS = ",;\t|"
MAX_ROW_LENGTH = 100_000  # characters
END = "\uffff"
"""A marker that is put after the text. It ends up in a cell only if a quote was left open."""

logging.getLogger("bs4").setLevel(logging.ERROR)  # it would warn beside our own message


def splittings(data: bytes) -> Iterator[Iterator[Cells]]:
    """Return the text's rows under each separator in turn. The header shows which is right."""
    if not data:
        raise InputError("The file is empty.")
    encoding = _encoding(data)
    return (_split(data, encoding, delimiter) for delimiter in DELIMITERS)


def decoded(data: bytes) -> str:
    return data.decode(_encoding(data))


def unquoted_rows(text: str) -> Iterator[Cells]:
    """Yield the rows of a program that separates by tabs, and leaves a stray quote as it is."""
    for number, line in enumerate(io.StringIO(text, newline=None), 1):
        if number > SHEET_ROWS:
            raise InputError(TOO_LONG)
        cells = line[:MAX_ROW_LENGTH].rstrip("\n").split("\t")
        yield number, [c[1:-1] if c[1:] and c[0] == c[-1] == '"' else c for c in cells]


def _encoding(data: bytes) -> str:
    from bs4 import UnicodeDammit

    decoded = UnicodeDammit(data, user_encodings=["utf-8", "windows-1252"])
    if decoded.contains_replacement_characters or decoded.original_encoding not in CODECS:
        raise InputError("This is not a table that can be read. Save it as CSV (UTF-8) or xlsx.")
    return CODECS[decoded.original_encoding]


def _split(data: bytes, encoding: str, delimiter: str) -> Iterator[Cells]:
    number = length = 0  # of the row that is being read, which may span lines

    def lines() -> Iterator[str]:
        nonlocal number, length
        blank = f"{delimiter} \r\n"
        with io.TextIOWrapper(io.BytesIO(data), encoding, newline="") as text:
            while line := text.readline(MAX_ROW_LENGTH + 1):
                if length + len(line) > MAX_ROW_LENGTH:
                    raise InputError(
                        f"Row {number} opens a quote that is not closed within the limit of "
                        f"{MAX_ROW_LENGTH:,} characters."
                        if length
                        else f"Row {number + 1} cannot be read: it is longer than the limit of "
                        f"{MAX_ROW_LENGTH:,} characters."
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
