"""Times as people type them and as programs log them."""

import re
from collections.abc import Sequence

from engine.errors import InputError

UNITS = {"s": 1, "ms": 1000}
"""How many of each make a second."""
MAX_SECONDS = 10**10  # leaves room for a clock that counts from 1970
DECIMALS = 6

_CLOCK = re.compile(r"(?:(\d{1,2}):)?(\d{1,4}):(\d\d?(?:\.\d*)?)")
_NUMBER = re.compile(r"((?:\d{1,20}(?:\.\d*)?|\.\d+)(?:e[+-]?\d{1,3})?)(ms|s|secs?|seconds?)?")
_THOUSANDS = re.compile(r"(?<=\d)(?:,(?=\d{3}\.)|\.(?=\d{3},))")
_DECIMAL_COMMA = re.compile(r"-?[\d.:]+,\d+")
_THOUSANDS_POINT = re.compile(r"-?[1-9]\d{0,2}\.\d{3}")
TIMECODE = re.compile(r"\d\d:\d\d:\d\d[:;]\d\d")


def parse_seconds(text: str, what: str, unit: str = "s") -> float:
    """From a number of `unit`s such as `75.5` and `-75,5`, or from `1:15.5` and `0:01:15.5`."""
    typed = re.sub(r"\s(?=\d{3}|m?s)", "", text.strip().lower())
    sign = -1 if typed.startswith(("-", "−")) else 1
    typed = re.sub(r"^[-−+]", "", typed)
    if re.fullmatch(r"[1-9]\d{0,2},\d{3}", typed):
        raise InputError(
            f"The {what} “{text}” could be {text.replace(',', '.')} {unit} or "
            f"{text.replace(',', '')} {unit}. Write it in one of those ways."
        )
    typed = _THOUSANDS.sub("", typed).replace(",", ".")
    if number := _NUMBER.fullmatch(typed):
        seconds = float(number[1]) / UNITS.get(number[2] or unit, 1)
    elif clock := _CLOCK.fullmatch(typed):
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


def check_decimal_signs(times: Sequence[tuple[int, str]]) -> None:
    """Among decimal commas, `1.500` may be 1500. `times` are (row, text) pairs."""
    if any(_DECIMAL_COMMA.fullmatch(text) for _, text in times):
        for number, text in times:
            if _THOUSANDS_POINT.fullmatch(text):
                raise InputError(
                    f"Row {number}: “{text}” could be {text} or {text.replace('.', '')}, "
                    "since other times have decimal commas. Use no thousands separator, and the "
                    "same decimal sign throughout."
                )
