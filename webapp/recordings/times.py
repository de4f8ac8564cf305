"""Times within a recording, as people type them and as pages show them."""

import re

from engine.errors import InputError
from engine.video.ticks import RATE
from webapp.recordings.models import Recording

LAST_TICK = 2**31 - 1
"""The most that a database's integer holds."""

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


def parse_times(start_text: str, end_text: str) -> tuple[int, int]:
    """(start, end) in ticks."""
    start, end = parse_tick(start_text, "start"), parse_tick(end_text, "end")
    if end <= start:
        raise InputError(
            f"The end ({end_text}) must come at least 0.1 s after the start ({start_text})."
        )
    if end > LAST_TICK:
        raise InputError(f"The end ({end_text}) is too large. Times are in seconds.")
    return start, end


def is_far_past(end: int, ticks: int) -> bool:
    """Whether an end lies so far past a recording's that its unit is probably wrong."""
    return end > 2 * ticks


def check_end(end: int, longest: int) -> None:
    """`longest` is the length, in ticks, of the longest recording that the end is meant for."""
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


def fit_stretch(recording: Recording, start: int, end: int) -> tuple[int, int]:
    """An end a little past the recording's is brought back to it."""
    if recording.ticks:
        check_end(end, recording.ticks)
    if start >= recording.ticks:
        raise InputError(
            f"The start ({clock(start)}) lies past the end of the recording, at "
            f"{recording.seconds:.1f} s. Times are in seconds."
        )
    return start, min(end, recording.ticks)


def parse_stretch(recording: Recording, start_text: str, end_text: str) -> tuple[int, int]:
    return fit_stretch(recording, *parse_times(start_text, end_text))


def clipping(recording: Recording, end: int) -> str | None:
    if end <= recording.ticks:
        return None
    return f"The end ({clock(end)}) was cut to the recording's, at {clock(recording.ticks)}."


def clock(tick: int) -> str:
    minutes, rest = divmod(tick, 60 * RATE)
    return f"{minutes}:{rest / RATE:04.1f}"
