"""Times within a recording, as people type them and as pages show them."""

import re

from engine.errors import InputError
from engine.video.frames import RATE
from webapp.recordings.models import Recording

_CLOCK = re.compile(r"(?:(\d{1,2}):)?(\d{1,4}):(\d\d?(?:\.\d*)?)")
_SECONDS = re.compile(r"((?:\d{1,7}(?:\.\d*)?|\.\d+)(?:e[+-]?0?\d)?)(?:s|secs?|seconds?)?")
_THOUSANDS = re.compile(r"(?<=\d)(?:,(?=\d{3}\.)|\.(?=\d{3},))")


def parse_tick(text: str, what: str) -> int:
    """From seconds such as `75.5` and `75,5`, or from `1:15.5` and `0:01:15.5`."""
    typed = re.sub(r"\s(?=\d{3}|s)", "", text.strip().lower())
    if re.fullmatch(r"[1-9]\d{0,2},\d{3}", typed):
        raise InputError(
            f"The {what} “{text}” could be {typed.replace(',', '.')} s or "
            f"{typed.replace(',', '')} s. Write it in one of those ways."
        )
    typed = _THOUSANDS.sub("", typed).replace(",", ".")
    match = _CLOCK.fullmatch(typed) or _SECONDS.fullmatch(typed)
    if match is None:
        raise InputError(
            f"The {what} “{text}” is not a time. Write seconds, such as 75.5, or 1:15.5."
        )
    parts = reversed(match.groups(default="0"))
    return round(RATE * sum(float(part) * 60**power for power, part in enumerate(parts)))


def parse_stretch(recording: Recording, start_text: str, end_text: str) -> tuple[int, int]:
    """(start, end) in ticks. An end past the recording's is brought back to it."""
    start, end = parse_tick(start_text, "start"), parse_tick(end_text, "end")
    if end <= start:
        raise InputError(
            f"The end ({end_text}) must come at least 0.1 s after the start ({start_text})."
        )
    if start >= recording.ticks:
        raise InputError(
            f"The start ({start_text}) lies past the end of the recording, at "
            f"{recording.seconds:.1f} s. Times are in seconds."
        )
    return start, min(end, recording.ticks)


def clock(tick: int) -> str:
    minutes, rest = divmod(tick, 60 * RATE)
    return f"{minutes}:{rest / RATE:04.1f}"
