"""A recording in one row: its measures' levels, spreads and rates."""

from collections import Counter
from collections.abc import Iterator

import numpy as np
import pandas as pd

from engine.errors import InputError
from engine.labels import NEUTRAL
from engine.runs import SLACK
from engine.types import BoolArray, FloatArray
from engine.video.ticks import RATE
from femap.analysis import RECORDING
from femap.columns import Column, seconds, share, table
from femap.measure_episodes import ACTIVE, ALL_UNITS, EXPRESSIONS, MARKS, episodes_of
from femap.measures import FACE, FACE_MEASURES, GESTURES, MEASURE_TRACKS, SYMMETRY_UNITS
from femap.recording_rows import KEYS, TimedRows, each_recording
from femap.summaries import WHOLE

FACING = 20  # degrees of yaw and of pitch within which a head faces the camera
MIN_BLINK_SECONDS = 20  # people blink every few seconds, so less gives no rate
MAX_STEP = 0.2  # seconds between rows; sparser ones miss blinks and quick movements

_NOT_IN_A_STILL = ("speaking_s", "speaking_share", "amplitude_mean")
"""A still has no rates either. Its amplitude may be measured from the still itself."""

OVERALL, NAMED = "Overall", "Expressions"
_SHARE, _PER_MINUTE = "share of time", "a minute"
LEVELS = [c for c in MEASURE_TRACKS if c.name not in (*MARKS, "confidence")]
"""The measures that have a mean and a standard deviation."""


def _figure(name: str, title: str, meaning: str, unit: str, group: str = OVERALL) -> Column:
    return Column(name, "number", meaning, unit, 5, title, group=group)


def _figures_of(measure: Column) -> Iterator[Column]:
    name, title, group = measure.name, measure.title, measure.group
    unit = "action units" if name in ALL_UNITS else measure.unit
    yield _figure(f"{name}_mean", f"{title}: mean", f"The mean of {name}.", unit, group)
    yield _figure(f"{name}_sd", f"{title}: spread", "Its standard deviation.", unit, group)
    if name in ALL_UNITS:
        meaning = "Its episodes in a minute of usable time."
        yield _figure(f"{name}_per_minute", f"{title}: episodes", meaning, _PER_MINUTE, group)


def _figures_of_expression(label: str) -> Iterator[Column]:
    title, meaning = f"Labelled {label}", f"The share of usable time whose expression is {label}."
    yield _figure(f"{label}_share", f"{title}: time", meaning, _SHARE, NAMED)
    if label != NEUTRAL:
        meaning = "Its episodes in a minute of usable time."
        yield _figure(f"{label}_per_minute", f"{title}: episodes", meaning, _PER_MINUTE, NAMED)


FIGURES = [
    _figure(
        "blinks_per_minute",
        "Blinks",
        f"Blinks in a minute of usable time; empty for under {MIN_BLINK_SECONDS} s.",
        _PER_MINUTE,
    ),
    _figure("speaking_share", "Speaking", "The share of usable time with speech.", _SHARE),
    _figure(
        "facing_share",
        "Facing the camera",
        f"The share of usable time with yaw and pitch within {FACING} degrees.",
        _SHARE,
    ),
    _figure("head_speed", "Head movement", "The head's mean speed of turning.", "degrees a second"),
    *(
        _figure(
            f"{name}s_per_minute", f"{name.title()}s", f"Runs of {name} in a minute.", _PER_MINUTE
        )
        for name in GESTURES
    ),
    _figure(
        "symmetry",
        "Left/right symmetry",
        "The weaker side's au02 and au12 as a share of the stronger's, while either acts and the "
        "head faces the camera; empty if that never happens.",
        "0 to 1",
    ),
    *(column for label in (NEUTRAL, *EXPRESSIONS) for column in _figures_of_expression(label)),
    *(column for measure in LEVELS for column in _figures_of(measure)),
]
"""The figures on which recordings can be compared."""
TOTALS = [
    seconds("length_s", "The time that the recording's rows cover."),
    seconds("usable_s", "The time with the status ok. Other figures are of this, or of a part."),
    share("usable_share", "That, as a share of the length."),
    Column("blinks", "integer", "How many blinks there were."),
    seconds("speaking_s", "The time with speech."),
    seconds("whole_face_s", "The usable time with eyes and mouth uncovered, as expressions need."),
]
NUMBERS = [*TOTALS, *FIGURES]
RECORDING_SUMMARY = [RECORDING, FACE, *NUMBERS]


def summarize(measures: pd.DataFrame) -> pd.DataFrame:
    """Summarize each recording and face in one row, for statistics or machine learning.

    It has each measure's `_mean` and `_sd`, each action unit's and expression's episodes
    `_per_minute`, blinks, speech, head movement and usable time. Only rows with a usable face
    count, and a figure that they cannot give is missing. Columns such as `subject`, `group` and
    `visit` are kept, so that `contrasts` can take the result.

    Args:
        measures: a measures table or a frame table, of any number of recordings, at any rate.
    """
    rows = [key | summary_of(own) for key, own in each_recording(measures)]
    if not {column.name for column in FACE_MEASURES} & set(measures):
        raise InputError("The table has none of the measures that `femap.measure` gives.")
    kept = [Column(k, "text", "") for k in KEYS if k in measures and k not in ("recording", "face")]
    return table([RECORDING, FACE, *kept, *NUMBERS], [{"face": 0} | row for row in rows])


def summary_of(rows: pd.DataFrame) -> dict[str, float]:
    """Return `NUMBERS` for one face's rows in one recording, which are in order of time."""
    timed = TimedRows(rows)
    length, usable = timed.durations.sum(), timed.durations[timed.usable].sum()
    found = {"length_s": round(length, 6), "usable_s": round(usable, 6)}
    found["usable_share"] = usable / length
    found["whole_face_s"] = round(timed.durations[_shows_whole_face(timed)].sum(), 6)
    if usable:
        found |= _levels(timed) | _shares(timed)
        found |= _rates(timed) if len(rows) > 1 else dict.fromkeys(_NOT_IN_A_STILL, np.nan)
    return {column.name: float(found.get(column.name, np.nan)) for column in NUMBERS}


def time_per_expression(summary: pd.DataFrame) -> pd.DataFrame:
    """Return a summary's shares of each `expression` as rows of the table of time per label."""
    labels = {f"{label}_share": label for label in (NEUTRAL, *EXPRESSIONS)}
    named = [name for name in (*KEYS, "whole_face_s") if name in summary]
    rows = summary.rename(columns=labels).melt(
        named, list(labels.values()), "label", "share", ignore_index=False
    )
    rows = rows.sort_index(kind="stable").assign(stimulus=WHOLE, method="expression", status="ok")
    return rows.assign(duration_s=rows.share * rows.whole_face_s)


def _shows_whole_face(timed: TimedRows) -> BoolArray:
    """Mark the usable rows that could have an `expression`. A cover empties `amplitude` too."""
    return np.isfinite(timed.values("amplitude")) if "amplitude" in timed.rows else timed.usable


def _mean(timed: TimedRows, values: FloatArray) -> float:
    """Return the mean over time of the values that are not missing."""
    seen = np.isfinite(values)
    return float(np.average(values[seen], weights=timed.durations[seen])) if seen.any() else np.nan


def _seconds_with(timed: TimedRows, name: str) -> float:
    """Return the seconds in which a measure has a value, or NaN if there are none.

    That may be less than the usable time, since a mouth may be hidden or a column dropped.
    """
    return float(timed.durations[np.isfinite(timed.values(name))].sum()) or np.nan


def _levels(timed: TimedRows) -> dict[str, float]:
    found = {}
    for column in LEVELS:
        values = timed.values(column.name)
        found[f"{column.name}_mean"] = mean = _mean(timed, values)
        if (count := np.isfinite(values).sum()) > 1:
            variance = _mean(timed, (values - mean) ** 2) * count / (count - 1)
            found[f"{column.name}_sd"] = np.sqrt(variance)
    return found


def _shares(timed: TimedRows) -> dict[str, float]:
    turn = np.maximum(abs(timed.values("yaw")), abs(timed.values("pitch")))
    sides = np.clip(
        [[timed.values(f"{u}_{side}") for u in SYMMETRY_UNITS] for side in ("left", "right")],
        0,
        None,
    )
    weaker, stronger = sides.min(axis=0), sides.max(axis=0)
    active = (stronger > ACTIVE) & (turn <= FACING)
    found = {
        "speaking_share": (speaking := _mean(timed, timed.values("speaking"))),
        "speaking_s": round(speaking * _seconds_with(timed, "speaking"), 6),
        "facing_share": _mean(timed, (turn <= FACING) + 0 * turn),
        "symmetry": weaker[active].sum() / stronger[active].sum() if active.any() else np.nan,
    }
    for label in (NEUTRAL, *EXPRESSIONS) if "expression" in timed.rows else ():
        shown = np.where(_shows_whole_face(timed), timed.expressions == label, np.nan)
        found[f"{label}_share"] = _mean(timed, shown)
    return found


def _rates(timed: TimedRows) -> dict[str, float]:
    def per_minute(name: str) -> float:
        return 60 * len(episodes_of(timed, name)) / _seconds_with(timed, name)

    found = {f"{unit}_per_minute": per_minute(unit) for unit in ALL_UNITS}
    if "expression" in timed.rows:
        counts = Counter(episode.label for episode in episodes_of(timed, "expression"))
        minutes = timed.durations[_shows_whole_face(timed)].sum() / 60 or np.nan
        found |= {f"{label}_per_minute": counts[label] / minutes for label in EXPRESSIONS}
    if timed.step <= MAX_STEP + SLACK:
        found |= {f"{name}s_per_minute": per_minute(name) for name in GESTURES}
        found["head_speed"] = _head_speed(timed)
        if (seen := _seconds_with(timed, "blink")) > 0:
            found["blinks"] = len(episodes_of(timed, "blink"))
        if seen >= MIN_BLINK_SECONDS - SLACK:
            found["blinks_per_minute"] = 60 * found["blinks"] / seen
    return found


def _head_speed(timed: TimedRows) -> float:
    """Return the head's mean speed in degrees a second.

    It is taken over tenths of a second, since jitter would inflate it at a higher rate.
    """
    _, rows = np.unique(np.floor(timed.starts * RATE + 0.01), return_index=True)
    angles = np.column_stack([timed.values(name)[rows] for name in ("yaw", "pitch", "roll")])
    turns, steps = np.linalg.norm(np.diff(angles, axis=0), axis=1), np.diff(timed.starts[rows])
    seen = np.isfinite(turns) & (steps <= MAX_STEP + SLACK)
    return float(turns[seen].sum() / steps[seen].sum()) if seen.any() else np.nan
