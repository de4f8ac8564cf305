"""Which tracks an overlay video can show. Unlike the drawing, this is light enough for a page."""

from collections.abc import Sequence
from difflib import get_close_matches

from engine.errors import InputError
from femap.analysis import INTENSITY, graded_columns
from femap.columns import Column
from femap.measures import EXPRESSION, MEASURE_TRACKS

MAX_LANES = 20
"""The most lanes, for all faces together and including labels. More would dwarf the picture."""
DEFAULT_TRACKS = {
    False: ("au01", "au04", "au12", "yaw", "blink"),
    True: ("intensity", "au12", "yaw", "blink"),
}
"""The tracks that are shown by default, without a model (False) and with one (True)."""


def tracks_named(names: Sequence[str], labels: Sequence[str] | None = None) -> list[Column]:
    """Return the columns with these names, given the model's `labels` if there is one."""
    of_model = [] if labels is None else [INTENSITY, *graded_columns(labels)]
    known = {column.name: column for column in (*of_model, EXPRESSION, *MEASURE_TRACKS)}
    names = list(dict.fromkeys([names] if isinstance(names, str) else map(str, names)))
    for name in (name for name in names if name not in known):
        if labels is None and name.startswith(("intensity", "valence")):
            raise InputError(f"The track “{name}” needs a model.")
        close = get_close_matches(name.lower(), known, 1, 0.8)
        hint = f"Did you mean {close[0]}?" if close else f"The tracks are {', '.join(known)}."
        raise InputError(f"There is no track “{name}”. {hint}")
    if len(names) >= MAX_LANES:
        raise InputError(
            f"A video has room for {MAX_LANES - 1} tracks, and {len(names)} are chosen."
        )
    return [known[name] for name in names]
