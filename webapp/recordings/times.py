"""Times within a recording, as people type them and as pages show them."""

from engine.errors import InputError
from engine.video.ticks import RATE
from femap.times import check_end, parse_tick
from webapp.recordings.models import Recording

LAST_TICK = 2**31 - 1
"""The largest value that a database's integer column holds."""


def parse_times(start_text: str, end_text: str) -> tuple[int, int]:
    """Parse a typed start and end into ticks."""
    start, end = parse_tick(start_text, "start"), parse_tick(end_text, "end")
    if end <= start:
        raise InputError(
            f"The end ({end_text}) must come at least 0.1 s after the start ({start_text})."
        )
    if end > LAST_TICK:
        raise InputError(f"The end ({end_text}) is too large. Times are in seconds.")
    return start, end


def fit_stretch(recording: Recording, start: int, end: int) -> tuple[int, int]:
    """Clip a stretch that ends a little past the recording, and raise if it lies further out."""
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
    """Return a notice if `end` lies past the recording's end and so is cut, or else None."""
    if end <= recording.ticks:
        return None
    return f"The end ({clock(end)}) was cut to the recording's, at {clock(recording.ticks)}."


def clock(tick: int) -> str:
    """Format a tick as minutes and seconds, such as 1:05.3."""
    minutes, rest = divmod(tick, 60 * RATE)
    return f"{minutes}:{rest / RATE:04.1f}"
