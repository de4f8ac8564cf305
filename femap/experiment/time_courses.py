"""Each measure's mean change around the onset, by condition and by group or visit."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import pandas as pd

from engine.errors import InputError
from engine.intervals import margins
from engine.types import FloatArray
from engine.video.ticks import RATE
from femap.columns import Column, seconds, table
from femap.experiment.apex import SCALED_UNIT, scales
from femap.experiment.contrasts import UNIT, check_subjects, in_order, tell_of_dropped
from femap.experiment.settings import TrialSettings, is_relative, unit_of
from femap.experiment.trials import (
    MEASURE,
    Events,
    Offset,
    RecordingTrials,
    as_text,
    each_recording,
)
from femap.summaries import GROUP, VISIT

MAX_SECONDS = 30
"""A longer trial is followed this far from its onset."""
ALL_TRIALS = "(all trials)"
SPLITS = ("group", "visit")

TIME_COURSES = [
    Column("condition", "text", "The stimulus, or the level of the column that is the condition."),
    *(GROUP, VISIT, MEASURE, UNIT),
    seconds("time_s", "Time from the onset."),
    Column("n", "integer", "The subjects in the mean, or a single subject's trials."),
    Column("mean", "number", "The mean of the subjects' own changes from baseline.", decimals=6),
    Column("ci_low", "number", "The lower end of its 95% t interval, from n = 3.", decimals=6),
    Column("ci_high", "number", "The upper end of that interval.", decimals=6),
]


@dataclass(frozen=True)
class CourseSums:
    """One recording's trials, summed in each condition.

    Attributes:
        names: its subject, group and visit.
        start: the first tick, counted from the onset.
        sums: (measures, conditions, 3, ticks) the count, sum and sum of squares of the changes.
    """

    names: Mapping[str, Any]
    conditions: list[str]
    measures: list[str]
    start: int
    sums: FloatArray

    @classmethod
    def of(cls, recording: RecordingTrials, conditions: pd.Series, pooled: bool = False) -> Self:
        """`conditions` has each trial's. A trial without one is left out."""
        if pooled:
            conditions = conditions.mask(conditions.notna(), ALL_TRIALS)
        codes, distinct = conditions.factorize()
        start = -round(RATE * (recording.settings.baseline or TrialSettings.baseline))
        lengths = (recording.ends - recording.onsets).clip(max=MAX_SECONDS)
        ends = np.ceil(RATE * lengths - 1e-6).astype(int)
        sums = np.zeros((len(distinct), 3, ends.max() - start, len(recording.measures)))
        membership = np.flatnonzero(codes >= 0)
        for tick in range(start, ends.max()):
            trials = membership[ends[membership] > tick]
            moments = recording.onsets[trials] + tick / RATE
            change = recording.signals.means(moments, moments + 1 / RATE)
            change -= recording.baselines[trials]
            known, change = np.isfinite(change), np.nan_to_num(change)
            powers = np.stack([known, change, change**2], axis=1)
            np.add.at(sums[:, :, tick - start], codes[trials], powers)
        names = recording.about.iloc[0][["subject", *SPLITS]].to_dict()
        return cls(names, list(distinct), recording.measures, start, sums.transpose(3, 0, 1, 2))

    def pooled(self) -> Self:
        conditions = [ALL_TRIALS] if self.conditions else []
        return replace(self, conditions=conditions, sums=self.sums.sum(axis=1, keepdims=True))


def average(
    recordings: Sequence[CourseSums],
    split: str | None = None,
    apex_sizes: pd.DataFrame | None = None,
    relative: bool = False,
) -> pd.DataFrame:
    """The table of time courses. `split` is "group", "visit" or None."""
    recordings = [r for r in recordings if r.conditions and (not split or r.names[split])]
    if not recordings:
        return table(TIME_COURSES, [])
    measures = list(dict.fromkeys(name for each in recordings for name in each.measures))
    codes = list(dict.fromkeys(each.names["subject"] for each in recordings))
    factors = pd.DataFrame(1.0, codes, measures)
    levels = in_order([each.names[split] for each in recordings]) if split else [None]
    if is_scaled := split == "group" and len(levels) > 1 and not relative:
        factors = scales(pd.Series(codes, codes), measures, apex_sizes)
    units = {m: SCALED_UNIT if is_scaled and is_relative(m) else unit_of(m) for m in factors}

    cells: dict[Any, dict[str, list[Any]]] = defaultdict(lambda: defaultdict(list))
    for each in recordings:
        for number, condition in enumerate(each.conditions):
            cell = cells[condition, split and each.names[split]]
            cell[each.names["subject"]].append((each.measures, each.sums[:, number]))
    ticks = recordings[0].start + np.arange(max(each.sums.shape[-1] for each in recordings))
    scale = dict(zip(codes, factors.to_numpy(float)[:, :, None], strict=True))
    parts = []
    for condition in in_order([condition for condition, _ in cells]):
        for level in (level for level in levels if (condition, level) in cells):
            total = np.zeros((3, len(units), len(ticks)))
            for code, own in cells[condition, level].items():
                sums = _added(own, list(units), len(ticks))
                if len(codes) > 1:  # each subject is one observation
                    mean = scale[code] * sums[1] / np.where(sums[0] > 0, sums[0], np.nan)
                    sums = np.nan_to_num([np.isfinite(mean), mean, mean**2])
                total += sums
            names = {"condition": condition, split or "group": level}
            parts.append(_rows(total, units, ticks / RATE).assign(**names))
    return table(TIME_COURSES, pd.concat(parts, ignore_index=True) if parts else [])


def _added(
    parts: Iterable[tuple[list[str], FloatArray]], measures: list[str], ticks: int
) -> FloatArray:
    """(3, measures, ticks) of recordings that may differ in their measures and lengths."""
    total = np.zeros((len(measures), 3, ticks))
    for own, sums in parts:
        kept = [name in measures for name in own]
        total[[measures.index(n) for n in own if n in measures], :, : sums.shape[-1]] += sums[kept]
    return total.swapaxes(0, 1)


def _rows(total: FloatArray, units: Mapping[str, str], times: FloatArray) -> pd.DataFrame:
    measures, ticks = np.nonzero(total[0])
    n, sums, squares = total[:, measures, ticks]
    mean = sums / n
    scatter = squares - n * mean**2
    scatter[scatter <= 1e-12 * squares + 1e-18] = 0  # equal values, but for rounding
    margin = margins(np.sqrt(scatter / np.maximum(n - 1, 1)), n)
    names = {"measure": list(units), "unit": list(units.values())}
    return pd.DataFrame(
        {name: np.array(values, object)[measures] for name, values in names.items()}
        | {"time_s": times[ticks], "n": n, "mean": mean}
        | {"ci_low": mean - margin, "ci_high": mean + margin}
    )


def time_courses(
    frames: pd.DataFrame,
    events: Events,
    by: str = "stimulus",
    *,
    condition: str | None = "stimulus",
    offset: Offset = 0.0,
    apex_sizes: pd.DataFrame | None = None,
    relative: bool = False,
    **settings: Any,
) -> pd.DataFrame:
    """Each measure's change from baseline at each tenth of a second around the onset.

    Trials are averaged within each subject first, and the 95% intervals are over subjects. For a
    single subject they are over trials. A trial counts up to its window's end, and 30 s at most.
    The options are those of `trials` and `contrasts`.
    """
    split, column = (by, condition) if by in SPLITS else (None, by)
    chosen, sums, abouts = TrialSettings(**settings), [], []
    for recording in each_recording(frames, events, offset, chosen):
        about = recording.about
        if column is not None and column not in about:
            raise InputError(f"The trials have no column {column}, only {', '.join(about)}.")
        conditions = as_text(about[column]) if column else pd.Series(ALL_TRIALS, about.index)
        sums.append(CourseSums.of(recording, conditions))
        abouts.append(about.iloc[:1])
    check_subjects(pd.concat(abouts))
    if split and not any(each.names[split] for each in sums):
        raise InputError(f"The frames have no {split}. Give them a column `{split}`.")
    found = average(sums, split, apex_sizes, relative)
    if split == "group":
        had = dict.fromkeys(name for each in sums for name in each.measures)
        dropped = [name for name in had if is_relative(name) and name not in set(found.measure)]
        tell_of_dropped(dropped, chosen.measures is not None)
    return found
