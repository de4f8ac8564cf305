"""The rows of a workbook. A small file can unpack to any amount of work, so that is metered."""

import io
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import time
from typing import IO, Any, NoReturn
from xml.etree.ElementTree import ParseError
from xml.parsers import expat

from engine.errors import InputError
from femap.spreadsheets.limits import MAX_BYTES, SHEET_ROWS, TOO_LONG, Cells

MAX_UNPACKED_BYTES = 8 * MAX_BYTES
MAX_ELEMENTS = 5 * 10**6
MAX_CELLS = 10**7  # with the gaps between them
# What a workbook may hold besides its values, and also the most that one row may hold.
SPARE_ELEMENTS, SPARE_BYTES = 100_000, 10**7
ELEMENTS_PER_VALUE, BYTES_PER_VALUE = 20, 1000
PIECE_BYTES = 2**14

DAMAGE = (
    zipfile.BadZipFile,
    zlib.error,
    expat.ExpatError,
    ParseError,
    EOFError,
    LookupError,
    OSError,
    TypeError,
    ValueError,
)


def sheets(data: bytes) -> Iterator[Iterator[Cells]]:
    from openpyxl.reader.excel import ExcelReader

    meter = _Meter()
    with _refusing_damage():
        reader = ExcelReader(io.BytesIO(data), read_only=True, data_only=True, keep_links=False)
        if sum(member.file_size for member in reader.archive.infolist()) > MAX_UNPACKED_BYTES:
            raise InputError(
                f"The workbook unpacks to more than {MAX_UNPACKED_BYTES // 10**6} MB, "
                "which is the limit. Save the one sheet as CSV."
            )
        reader.archive = _MeteredArchive(data, meter)
        reader.read()
    return (_rows(sheet, meter) for sheet in reader.wb.worksheets)


class _Overrun(Exception):
    """A workbook took too much work. openpyxl would take a ValueError for damage."""


class _Meter:
    """Counts what openpyxl is about to parse, since it holds a whole row or part in memory."""

    def __init__(self) -> None:
        self.elements = self.bytes = self.values = self.cells = 0
        self._row_began = (0, 0)

    def element(self, name: str, attributes: object) -> None:
        self.elements += 1
        tag = name.rpartition(":")[2]
        if tag in ("v", "t"):
            self.values += 1
        elif tag in ("row", "si"):  # the second is a shared string
            self._row_began = (self.elements, self.bytes)

    def check(self) -> None:
        elements, size = self._row_began
        if (
            self.elements - elements > SPARE_ELEMENTS
            or self.bytes - size > SPARE_BYTES
            or self.elements > min(SPARE_ELEMENTS + ELEMENTS_PER_VALUE * self.values, MAX_ELEMENTS)
            or self.bytes > SPARE_BYTES + BYTES_PER_VALUE * self.values
        ):
            raise _Overrun


class _MeteredPart(io.RawIOBase):
    def __init__(self, part: IO[bytes], meter: _Meter) -> None:
        self._part, self._meter = part, meter
        self._parser = expat.ParserCreate()
        self._parser.StartElementHandler = meter.element
        self._parser.StartDoctypeDeclHandler = self._refuse_entities

    def readinto(self, buffer: Any) -> int:
        piece = self._part.read(min(len(buffer), PIECE_BYTES))
        self._meter.bytes += len(piece)
        self._parser.Parse(piece)
        self._meter.check()
        buffer[: len(piece)] = piece
        return len(piece)

    def _refuse_entities(self, *declaration: object) -> NoReturn:
        raise ValueError("no spreadsheet declares entities")


class _MeteredArchive(zipfile.ZipFile):
    def __init__(self, data: bytes, meter: _Meter) -> None:
        super().__init__(io.BytesIO(data))
        self._meter = meter

    def open(self, name: Any, *arguments: Any, **options: Any) -> Any:
        return _MeteredPart(super().open(name), self._meter)


def _rows(sheet: Any, meter: _Meter) -> Iterator[Cells]:
    sheet.reset_dimensions()  # some programs state too few rows, and the rest would be lost
    with _refusing_damage():
        for number, row in enumerate(sheet.iter_rows(), 1):
            if number > SHEET_ROWS:
                raise InputError(TOO_LONG)
            meter.cells += len(row) + 4  # a blank row takes time too
            if meter.cells > MAX_CELLS:
                raise _Overrun
            if row and any(cell.value is not None for cell in row):
                yield number, [_text(cell) for cell in row]


@contextmanager
def _refusing_damage() -> Iterator[None]:
    try:
        yield
    except InputError:
        raise
    except _Overrun as error:
        raise InputError(
            "The workbook has more cells or formatting than can be read, even if they are empty. "
            "Copy the table into a new workbook, or save it as CSV."
        ) from error
    except DAMAGE as error:
        raise InputError("This workbook cannot be opened. Save it as xlsx or CSV.") from error


def _text(cell: Any) -> str:
    value = cell.value
    if value is None:
        return ""
    if isinstance(value, float) and value.is_integer():
        return str(int(value))
    if isinstance(value, time) and "s" not in cell.number_format.lower():
        # A spreadsheet takes 3:10 for hours and minutes, but shows it as it was typed.
        return f"{value.hour}:{value.minute:02d}"
    return str(value)
