"""The pauses between jsPsych's trials, which its log does not state.

It has only the time at which each trial ended. A `post_trial_gap` lies between that and the next
trial's start.
"""

import math
import re
from collections import defaultdict
from collections.abc import Iterator
from itertools import pairwise
from statistics import median
from typing import NamedTuple

from femap.events.formats import Sheet
from femap.spreadsheets import cell, header_key

_TIMED_FROM_ONSET = re.compile(r"(html|image|canvas)-(keyboard|button|slider)-response")
"""The plugins whose `rt` always counts from the stimulus's onset."""
_MIN_RESPONSES, _STEADY, _RARE = 3, 0.25, 0.25
_SLACK = 100  # milliseconds by which a browser's pauses vary


class _Trial(NamedTuple):
    """A row's values, in milliseconds. NaN stands for one that it lacks."""

    number: int
    plugin: str
    end: float
    rt: float
    duration: float
    gap: float


def pauses(sheet: Sheet) -> dict[int, float]:
    """Return the seconds of pause before each trial for which the log shows it, by row number."""
    found, alike = {}, defaultdict(list)
    for before, trial in pairwise(_trials(sheet)):
        if not (span := trial.end - before.end) > 0:  # as where another person's trials begin
            continue
        if 0 <= before.gap < span:
            found[trial.number] = before.gap
        elif _TIMED_FROM_ONSET.fullmatch(trial.plugin):
            alike[before.plugin, trial.plugin].append((trial, span))
    for spans in alike.values():
        found |= _from_lengths(spans)
    return {number: max(pause, 0) / 1000 for number, pause in found.items()}


def _from_lengths(spans: list[tuple[_Trial, float]]) -> dict[int, float]:
    """Return pauses as the time since the trial before, less a trial's own length.

    That is its `rt` if responses end these trials. It shows as a rest that is far steadier than the
    responses' times.
    """
    rts = [trial.rt for trial, _ in spans if not math.isnan(trial.rt)]
    rests = {trial.number: span - trial.rt for trial, span in spans if not math.isnan(trial.rt)}
    if len(rts) >= _MIN_RESPONSES and _spread([*rests.values()]) < _STEADY * _spread(rts):
        usual = median(rests.values())
        # Trials of a fixed length may share the plugin. Their rest is longer, and is no pause.
        found = {number: rest if rest < usual + _SLACK else usual for number, rest in rests.items()}
        timed_out = [trial.number for trial, span in spans if math.isnan(trial.rt) and usual < span]
        # If there are many, they are another kind of trial, such as a fixation cross.
        return found | dict.fromkeys(
            timed_out if len(timed_out) <= _RARE * len(spans) else (), usual
        )
    return {t.number: span - t.duration for t, span in spans if t.duration <= span}


def _spread(values: list[float]) -> float:
    """Return the median absolute deviation."""
    middle = median(values)
    return median(abs(value - middle) for value in values)


def _trials(sheet: Sheet) -> Iterator[_Trial]:
    places = {header_key(name): place for place, name in enumerate(sheet.header)}
    names = ("trial_type", "time_elapsed", "rt", "trial_duration", "post_trial_gap")
    wanted = [places.get(header_key(name)) for name in names]
    for number, cells in sheet.rows:
        plugin, *times = (cell(cells, place) for place in wanted)
        yield _Trial(number, plugin, *map(_milliseconds, times))


def _milliseconds(text: str) -> float:
    return float(text.replace(",", ".")) if re.fullmatch(r"\d{1,12}([.,]\d+)?", text) else math.nan
