"""Episodes of measures, which need no model, and a recording's strongest moments."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from engine.episodes import FLICKER, MIN_TICKS
from engine.errors import InputError
from engine.labels import NEUTRAL
from engine.measures.action_units import UNITS
from engine.measures.expressions import FORMS, SPEECH_UNITS
from engine.runs import SLACK, timed_runs
from engine.types import BoolArray, FloatArray
from engine.video.ticks import RATE
from femap.analysis import RECORDING
from femap.columns import Column, seconds, table
from femap.measures import FACE, GESTURES, MEASURE_TRACKS
from femap.recording_rows import KEYS, TimedRows, each_recording
from femap.summaries import DURATION, END, START, label_episodes

ACTIVE, FADED = 0.3, 0.2
"""How far above its resting level a unit must rise to act, and must stay to go on acting."""
RESTING_SHARE, MAX_RESTING = 0.1, 0.4
"""The quantile of a recording that is taken as a unit's resting level, and that level's cap."""
EXPRESSIONS = [label for label in FORMS if label and label != NEUTRAL]
ALL_UNITS = [column.name for column in MEASURE_TRACKS if column.name[:4] in UNITS]
MARKS = ("blink", "speaking", *GESTURES)
USUAL = ("expression", *UNITS, *GESTURES)
_MOVED_BY_BLINKS = ("au05", "au06", "au07", "au43")

MEASURE_EPISODES = [
    *(RECORDING, FACE),
    Column("measure", "text", "The column of the measures table that it is an episode of."),
    Column("label", "text", "The expression, or in words what the measure shows."),
    *(START, END, DURATION),
    seconds("peak_s", "When a unit was highest. For an expression, when its amplitude was."),
    Column("peak_intensity", "number", "A unit's value at its peak.", "action units", 3),
    Column("speaking_share", "number", "The share of it with speech.", "0 to 1", 2),
]


class MeasureEpisode(NamedTuple):
    """An episode of one measure. `first`, `last` and `peak` are indices of rows."""

    measure: str
    label: str
    first: int
    last: int
    peak: int
    peak_intensity: float


class Moment(NamedTuple):
    """A unit's episode in seconds, with all the `units` that act at its peak, strongest first."""

    start_s: float
    end_s: float
    peak_s: float
    strength: float
    units: list[str]
    expression: str


def episodes(frames: pd.DataFrame, measures: Sequence[str] | None = None) -> pd.DataFrame:
    """Return a row for each episode: a stretch of at least 0.3 s in which an expression shows.

    A frame table gives the episodes of its labels other than neutral. A measures table gives those
    of `expression`, of each action unit, and of nods and shakes.

    Args:
        frames: a table from `Model.analyze` or `measure`, of any number of recordings.
        measures: the measures to find episodes of instead, in either table: `expression`, action
            units and their sides, `blink`, `speaking`, `nod` or `shake`. The last four have no
            minimum length.

    Returns:
        Each episode's `label`, `start_s`, `end_s`, `duration_s`, `peak_s` and `peak_intensity`.
    """
    columns = getattr(frames, "columns", ())
    offered = [name for name in ("expression", *ALL_UNITS, *MARKS) if name in columns]
    if measures is None and ("label" in columns or not offered):
        return label_episodes(frames)
    chosen = [name for name in USUAL if name in offered] if measures is None else measures
    chosen = [chosen] if isinstance(chosen, str) else list(dict.fromkeys(chosen))
    recordings = list(each_recording(frames))
    if unknown := [str(name) for name in chosen if name not in offered]:
        raise InputError(
            f"There are no episodes of {', '.join(unknown)}. The table gives those of "
            f"{', '.join(offered) or 'no measure'}."
        )
    rows = [key | row for key, own in recordings for row in _rows(TimedRows(own), chosen)]
    further = [Column(name, "text", "") for name in KEYS[:-1] if name in frames]
    return table([*MEASURE_EPISODES, *(c for c in further if c.name != "recording")], rows)


def _rows(timed: TimedRows, measures: Sequence[str]) -> Iterator[dict[str, object]]:
    speaking = timed.values("speaking") == 1
    found = (episode for measure in measures for episode in episodes_of(timed, measure))
    for each in sorted(found, key=lambda episode: episode.first):
        start, end = timed.starts[each.first], timed.ends[each.last]
        yield {
            "measure": each.measure,
            "label": each.label,
            "start_s": start,
            "end_s": round(end, 6),
            "duration_s": round(end - start, 6),
            "peak_s": timed.starts[each.peak],
            "peak_intensity": each.peak_intensity,
            "speaking_share": speaking[each.first : each.last + 1].mean(),
        }


def episodes_of(timed: TimedRows, measure: str) -> list[MeasureEpisode]:
    """Return one measure's episodes in one recording."""
    if measure in MARKS:
        runs = timed_runs(timed.values(measure) == 1, timed.starts, timed.ends)
        return [
            MeasureEpisode(measure, measure, first, last, (first + last) // 2, np.nan)
            for first, last in zip(*runs, strict=True)
        ]
    if measure == "expression":
        amplitude = timed.values("amplitude")
        shown = {label: timed.expressions == label for label in EXPRESSIONS}
        return [
            MeasureEpisode(measure, label, *rows, np.nan)
            for label, marks in shown.items()
            for rows in _lasting(timed, marks, marks, amplitude)
        ]
    values = timed.values(measure)
    if not (values >= ACTIVE).any():  # as for most units
        return []
    if measure[:4] in _MOVED_BY_BLINKS:
        values = _without_blinks(timed, values)
    rise = values - np.clip(np.quantile(values[np.isfinite(values)], RESTING_SHARE), 0, MAX_RESTING)
    label = ", ".join(filter(None, [UNITS[measure[:4]], measure[5:]]))
    return [
        MeasureEpisode(measure, label, first, last, peak, values[peak])
        for first, last, peak in _lasting(timed, rise >= FADED, rise >= ACTIVE, values)
    ]


def _lasting(
    timed: TimedRows, shown: BoolArray, plain: BoolArray, heights: FloatArray
) -> Iterator[tuple[int, int, int]]:
    """Yield the first, last and highest row of each `shown` stretch that is `plain` for 0.3 s."""
    firsts, lasts = timed_runs(shown, timed.starts, timed.ends, FLICKER / RATE)
    so_far = np.r_[0, np.cumsum(plain * timed.durations)]
    is_long = so_far[lasts + 1] - so_far[firsts] >= MIN_TICKS / RATE - SLACK
    heights = np.where(plain, np.nan_to_num(heights), -np.inf)
    for first, last in zip(firsts[is_long].tolist(), lasts[is_long].tolist(), strict=True):
        yield first, last, first + int(heights[first : last + 1].argmax())


def _without_blinks(timed: TimedRows, values: FloatArray) -> FloatArray:
    """Return the values, interpolated across each blink and the tick before and after it."""
    blinks = timed.starts[timed.values("blink") == 1]
    reach = 1 / RATE + SLACK
    first, last = (np.searchsorted(blinks, timed.starts + side) for side in (-reach, reach))
    kept = (first == last) & np.isfinite(values)
    # Sparse rows are marked for blinks that fall between them, and do not show.
    if not kept.any() or timed.step > FLICKER / RATE + SLACK:
        return values
    return np.interp(timed.starts, timed.starts[kept], values[kept]) + 0 * values


def strongest_moments(rows: pd.DataFrame, count: int) -> list[Moment]:
    """Return the highest episodes of units in one recording's table, strongest first.

    None overlaps another. Shut eyes make no moment, and nor does a mouth that opens to speak.
    """
    timed, moments = TimedRows(rows), list[Moment]()
    speaking = timed.values("speaking") == 1
    left = [
        each
        for unit in UNITS
        for each in episodes_of(timed, unit)
        if unit != "au43" and not (unit in SPEECH_UNITS and speaking[each.peak])
    ]
    left.sort(key=lambda each: -each.peak_intensity)
    every = left
    while left and len(moments) < count:
        top = left[0]
        acting = [each.measure for each in every if each.first <= top.peak <= each.last]
        acting.sort(key=lambda unit: -np.nan_to_num(rows[unit].iat[top.peak]))
        times = timed.starts[top.first], timed.ends[top.last], timed.starts[top.peak]
        moments.append(Moment(*times, top.peak_intensity, acting, timed.expressions[top.peak]))
        left = [each for each in left if each.last < top.first or each.first > top.last]
    return moments
