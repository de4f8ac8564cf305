"""Times as people type them and as programs log them."""

import re
from collections.abc import Sequence
from datetime import UTC, datetime

from dateutil import parser

from engine.errors import InputError
from engine.video.ticks import RATE

UNITS = {"s": 1, "ms": 1000, "0.1ms": 10_000, "us": 1_000_000}
"""How many of each unit make a second."""
MAX_SECONDS = 10**10  # leaves room for a clock that counts from 1970
DECIMALS = 6

_CLOCK = re.compile(r"(?:(\d{1,2}):)?(\d{1,4}):(\d\d?(?:\.\d*)?)")
_DATAVYU_CLOCK = re.compile(r"^(\d\d:\d\d:\d\d):(\d{3})$")
_NUMBER = re.compile(r"((?:\d{1,20}(?:\.\d*)?|\.\d+)(?:e[+-]?\d{1,3})?)(ms|s|secs?|seconds?)?")
_THOUSANDS = re.compile(r"(?<=\d)(?:,(?=\d{3}\.)|\.(?=\d{3},))")
_DECIMAL_COMMA = re.compile(r"-?[\d.:]+,\d+")
_THOUSANDS_POINT = re.compile(r"-?[1-9]\d{0,2}\.\d{3}")
_ISO_DATE = re.compile(r"\d{4}-\d\d-\d\d[T ]\d\d:[\d:.,]+(Z|[+-][\d:]+)?")
THOUSANDS_COMMA = re.compile(r"-?[1-9]\d{0,2},\d{3}")
TIMECODE = re.compile(r"\d\d:\d\d:\d\d[:;]\d\d")
DATE_AND_TIME = re.compile(r"\d{1,4}([-/.])\d\d?\1\d{1,4}[T, ]+\d\d?:\d\d.{0,30}")


def parse_seconds(text: str, what: str, unit: str = "s") -> float:
    """Read a number of `unit`s such as `75.5` or `-75,5`, a clock such as `1:15.5`, or a date.

    A date with a time gives the seconds since 1970.
    """
    if DATE_AND_TIME.fullmatch(text.strip()):
        return _since_1970(text.strip(), what)
    typed = re.sub(r"\s(?=\d{3}|m?s)", "", text.strip().lower())
    sign = -1 if typed.startswith(("-", "−")) else 1
    typed = re.sub(r"^[-−+]", "", typed)
    if THOUSANDS_COMMA.fullmatch(typed):
        raise InputError(
            f"The {what} “{text}” could be {text.replace(',', '.')} {unit} or "
            f"{text.replace(',', '')} {unit}. Write it in one of those ways."
        )
    typed = _THOUSANDS.sub("", typed).replace(",", ".")
    if number := _NUMBER.fullmatch(typed):
        seconds = float(number[1]) / UNITS.get(number[2] or unit, 1)
    elif clock := _CLOCK.fullmatch(_DATAVYU_CLOCK.sub(r"\1.\2", typed)):
        parts = reversed(clock.groups(default="0"))
        seconds = sum(float(part) * 60**power for power, part in enumerate(parts))
    elif TIMECODE.fullmatch(typed):
        raise InputError(
            f"The {what} “{text}” counts frames, at a rate that is not known. Export the times "
            "in seconds."
        )
    else:
        raise InputError(
            f"The {what} “{text[:40]}” is not a time. Write seconds, such as 75.5, or 1:15.5."
        )
    if seconds > MAX_SECONDS:
        raise InputError(f"The {what} ({text[:40]}) is too large. Is it in milliseconds?")
    return round(sign * seconds, DECIMALS) + 0.0  # never -0.0


def parse_offset(text: str) -> float:
    """Read an offset: a time in the video, or the date and time at which the video began."""
    seconds = parse_seconds(text, "offset")
    return -seconds if DATE_AND_TIME.fullmatch(text.strip()) else seconds


def parse_tick(text: str, what: str) -> int:
    """Read a time within a recording."""
    if (seconds := parse_seconds(text, what)) < 0:
        raise InputError(f"The {what} “{text}” lies before the recording's start.")
    return round(RATE * seconds)


def _since_1970(text: str, what: str) -> float:
    try:
        if _ISO_DATE.fullmatch(text):  # ten times as fast
            moment = datetime.fromisoformat(text)
        else:
            moment = parser.parse(text, dayfirst="." in text[:3], ignoretz=True)
    except (ValueError, OverflowError):
        raise InputError(
            f"The {what} “{text}” is not a date and time. Write it as 2027-03-31 14:05:09.5."
        ) from None
    return round(moment.replace(tzinfo=moment.tzinfo or UTC).timestamp(), DECIMALS)


def check_decimal_signs(times: Sequence[tuple[int, str]]) -> None:
    """Raise if `1.500` stands among decimal commas. `times` are (row, text) pairs."""
    if any(_DECIMAL_COMMA.fullmatch(text) for _, text in times):
        for number, text in times:
            if _THOUSANDS_POINT.fullmatch(text):
                raise InputError(
                    f"Row {number}: “{text}” could be {text} or {text.replace('.', '')}, "
                    "since other times have decimal commas. Use no thousands separator, and the "
                    "same decimal sign throughout."
                )


def is_far_past(end: int, ticks: int) -> bool:
    """Return whether an end lies so far past a recording's that its unit is probably wrong."""
    return end > 2 * ticks


def check_end(end: int, longest: int) -> None:
    """Raise if an end `is_far_past` the longest recording that it is meant for. Both are ticks."""
    if not is_far_past(end, longest):
        return
    milliseconds = "If the times are in milliseconds, divide them by 1000."
    hours, minutes = divmod(end // (60 * RATE), 60)
    if hours and end % (60 * RATE) == 0 and not is_far_past(end // 60, longest):
        cause = (
            f"A spreadsheet may have turned {hours}:{minutes:02d} into {hours}:{minutes:02d}:00, "
            f"which is hours: write {end // (60 * RATE)} instead. {milliseconds}"
        )
    else:
        cause = f"Times are in seconds from the recording's start. {milliseconds}"
    raise InputError(
        f"The end, at {end / RATE:.1f} s, is more than twice the {longest / RATE:.1f} s of the "
        f"longest recording that it is for. {cause}"
    )
