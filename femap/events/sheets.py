"""Opening a file of events, in any of its forms, as a table of text."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import chain, islice, takewhile
from typing import TYPE_CHECKING

from engine.errors import InputError
from femap.events import elan
from femap.events.formats import Choice, Format, Sheet, format_of
from femap.manifest import MAX_ROWS
from femap.spreadsheets import cell, check_size, header_key, possible_headers, rows_under
from femap.spreadsheets.limits import TITLE_ROWS, Cells
from femap.spreadsheets.text import decoded, unquoted_rows

if TYPE_CHECKING:
    import pandas as pd

MAX_CELLS = 10**7
_SPANS = ["start", "end", "label"]
_SUBTITLE = re.compile(r"\s*\d+\s+\d+:\d\d:\d\d[,.]\d+ --> ")
_PRAAT_TOKEN = re.compile(r'"[^"]*+(?:""[^"]*+)*+"|(?<!\S)-?\d[\d.eE+-]*+(?!\S)')
_AUDACITY_LABEL = re.compile(r"-?\d+[.,]\d{6}\t-?\d+[.,]\d{6}(\t[^\t\n]*)?\r?(\n|$)")


def open_sheet(data: bytes, choice: Choice) -> Sheet:
    """Return a file's table, under the first header that is known or has a chosen onset.

    Failing that, the header is the row with the most words.
    """
    check_size(data)
    if elan.is_eaf(data):
        file = elan.EafFile(data)
        return replace(_sheet(elan.EAF_HEADER, enumerate(file.rows(), 1)), tiers=file.own_tiers)
    if data and not data.startswith(b"PK") and (sheet := _annotations(data, choice)):
        return sheet
    words, above = list[int](), list[list[str]]()
    onsets = set(map(header_key, choice.columns_for("onset")))
    for (_, cells), below in possible_headers(data):
        keys = set(map(header_key, cells))
        words.append(sum(key[:1].isalpha() for key in keys))
        if (kind := format_of(cells)) == Format.PRESENTATION:  # a second table may follow
            below = takewhile(lambda row: cell(row[1], 0) != "Event Type", below)
        if kind or keys & onsets:
            shifts = [cell(row, 1) for row in above if cell(row, 0) == "Time offset (s)"]
            return replace(_sheet(cells, below), given={"shift": shifts[-1]} if shifts else {})
        above.append(cells)
    begun = None
    for (number, cells), below in possible_headers(data):
        if below is not begun and any(cells) and not cells[0].startswith("#"):
            begun = below
            if header := elan.header_for(cells, bool(choice.units)):
                return _sheet(header, chain([(number, cells)], below))
    if not words:
        raise InputError("The table has no rows.")
    (_, cells), below = next(islice(possible_headers(data), words.index(max(words)), None))
    return _sheet(cells, below)


def frame_sheet(frame: "pd.DataFrame") -> Sheet:
    """Return a DataFrame with its rows numbered as in a file, where the header is row 1."""
    import pandas as pd

    def text(value: object) -> str:
        if isinstance(value, pd.Timedelta):
            return f"{value.total_seconds()} s"
        # A column of whole numbers with a gap holds floats.
        return str(value).removesuffix(".0") if isinstance(value, float) else str(value)

    rows = frame.astype(object).where(frame.notna(), "n/a").to_numpy()
    return _sheet(list(map(str, frame.columns)), enumerate(([*map(text, r)] for r in rows), 2))


def _sheet(header: Sequence[str], rows: Iterable[Cells], kind: Format | None = None) -> Sheet:
    names = [" ".join(name.split()) for name in header]
    kept = rows_under(names, rows, range(len(names)), MAX_ROWS)
    if len(kept) * len(names) > MAX_CELLS:
        raise InputError(f"The table has more than {MAX_CELLS:,} cells, which is the limit.")
    return Sheet(names, kept, kind or format_of(names) or Format.PLAIN)


def _annotations(data: bytes, choice: Choice) -> Sheet | None:
    """Return the table in subtitles, a Praat TextGrid or an Audacity or ELAN export, or None."""
    text = decoded(data)
    if _SUBTITLE.match(text[:200]):
        return _sheet(_SPANS, enumerate(_subtitles(text), 1), Format.SUBTITLES)
    if text.startswith('File type = "ooTextFile') and "TextGrid" in text[:100]:
        return _sheet(["tier", *_SPANS], enumerate(_textgrid(text), 1), Format.TEXTGRID)
    rows, media = unquoted_rows(text), ""
    if _AUDACITY_LABEL.match(text[:2000]):  # a backslash starts a label's frequencies
        return _sheet(_SPANS, (row for row in rows if row[1][0] != "\\"), Format.AUDACITY)
    for number, cells in islice(rows, TITLE_ROWS):
        if cells[0].startswith("#"):
            media = media or elan.media_in_comment(cells[0])
        elif cells[1:] and format_of(cells) == Format.ELAN:
            return replace(_sheet(cells, rows), given={"media": media})
        elif header := elan.header_for(cells, bool(choice.units)):
            return replace(_sheet(header, chain([(number, cells)], rows)), given={"media": media})
        elif any(cells):
            break
    return None


def _subtitles(text: str) -> Iterator[list[str]]:
    from pysubs2 import SSAFile

    if text.count("-->") > MAX_ROWS:
        raise InputError(f"The table has more than {MAX_ROWS:,} rows, which is the limit.")
    for line in SSAFile.from_string(text, "srt"):
        yield [f"{line.start} ms", f"{line.end} ms", line.plaintext]


def _textgrid(text: str) -> Iterator[list[str]]:
    """Yield the labelled intervals and points of Praat's long or short text form.

    Both are a stream of numbers and quoted texts, among words that mean nothing. praatio and pympi
    read them by line, and lose a number's sign or exponent.
    """
    tokens = (found[0] for found in _PRAAT_TOKEN.finditer(text))

    def take(count: int) -> list[str]:
        if len(taken := list(islice(tokens, count))) < count:
            raise ValueError("cut off")
        return [t[1:-1].replace('""', '"') if t[0] == '"' else t for t in taken]

    try:
        for _ in range(int(take(5)[-1])):
            kind, tier, _, _, count = take(5)
            for _ in range(int(count)):
                *times, label = take(3 if kind == "IntervalTier" else 2)
                if label.strip() or kind != "IntervalTier":
                    yield [tier, times[0], times[-1], label]
    except ValueError:
        raise InputError("This TextGrid cannot be read. Save it from Praat as text.") from None
