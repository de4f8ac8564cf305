"""Who speaks when."""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
import pandas as pd

from engine.errors import InputError
from engine.runs import SLACK, timed_runs
from engine.types import FloatArray
from femap.columns import Column, table
from femap.conversations.partners import conversations_in, name_columns
from femap.experiment.settings import check_number
from femap.measures import FACE
from femap.recording_rows import USABLE, TimedRows, numbers

PAUSE = 1.0
MIN_SECONDS = 0.3  # a short word


def _time(name: str, meaning: str) -> Column:
    return Column(name, "number", meaning, "s", decimals=2)


TURNS = [
    FACE,
    _time("start_s", "When the person began to speak."),
    _time("end_s", "When they stopped."),
    _time("duration_s", "How long the turn lasted, with its pauses."),
    _time(
        "gap_s",
        "The time since another person's turn ended, if that was the last to end. It is negative "
        "where they overlap.",
    ),
]


def turns(a: pd.DataFrame, b: pd.DataFrame | None = None, *, pause: float = PAUSE) -> pd.DataFrame:
    """Return a row for each speaking turn in a conversation, in order of time.

    A turn is a stretch of at least 0.3 s in which one person is `speaking`, short pauses included.

    Args:
        a: a table from `measure` with all faces, of any number of recordings.
        b: the partner's table, where each has a camera and both are on one clock. The people are
            then the faces 0 and 1.
        pause: the longest silence within a turn, in seconds. A shorter one ends the turn too, if
            someone else takes over in it.

    Returns:
        Each turn's `face`, `start_s`, `end_s` and `duration_s`. `gap_s` is the time since the other
        person stopped, and is negative where they overlap.
    """
    check_number(pause, "The pause", 0, 60, " s")
    rows = [
        each.names | turn
        for each in conversations_in(a, b)
        for turn in turns_among({face: speech_of(own) for face, own in each.faces.items()}, pause)
    ]
    return table([*name_columns(a, b), *TURNS], rows)


def speech_of(timed: TimedRows) -> FloatArray:
    """Return the start and end of each stretch of speech, with shape (stretches, 2)."""
    if "speaking" not in timed.rows:
        raise InputError("The table has no column `speaking`, which `measure` gives.")
    # Obscured rows count, since people turn to each other as they talk. A row whose mouth is hidden
    # has no value anyway.
    counts = timed.rows.status.isin((*USABLE, "obscured")).to_numpy()
    speaks = counts & (numbers(timed.rows, "speaking") == 1)
    firsts, lasts = timed_runs(speaks, timed.starts, timed.ends)
    return np.column_stack([timed.starts[firsts], timed.ends[lasts]]).round(6)


def turns_among(speech: Mapping[int, FloatArray], pause: float = PAUSE) -> Iterator[dict[str, Any]]:
    """Yield the rows of `TURNS`, from each face's `speech_of`."""
    found = []
    for face, own in speech.items():
        others = [each for other, each in speech.items() if other != face]
        found += [(*turn, face) for turn in _joined(own, others, pause).tolist()]
    latest_end, latest_face = -np.inf, None
    for start, end, face in sorted(found):
        gap = np.nan if latest_face in (None, face) else round(start - latest_end, 6)
        duration = round(end - start, 6)
        yield {"face": face, "start_s": start, "end_s": end, "duration_s": duration, "gap_s": gap}
        if end > latest_end:
            latest_end, latest_face = end, face


def _joined(own: FloatArray, others: list[FloatArray], pause: float) -> FloatArray:
    """Join a person's stretches across the short pauses in which nobody else begins."""
    if not len(own):
        return own
    stops, resumes = own[:-1, 1], own[1:, 0]
    ends = resumes - stops > pause + SLACK
    for starts in (each[np.diff(each)[:, 0] >= MIN_SECONDS - SLACK, 0] for each in others):
        ends |= np.searchsorted(starts, resumes) > np.searchsorted(starts, stops)
    joined = np.column_stack([own[np.r_[True, ends], 0], own[np.r_[ends, True], 1]])
    return joined[np.diff(joined)[:, 0] >= MIN_SECONDS - SLACK]
