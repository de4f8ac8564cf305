"""Each measure's mean change around the onset, and when two levels differ in it."""

import json
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import pandas as pd

from engine import archive
from engine.contrasts import clusters
from engine.intervals import margins
from engine.presets import MAX_SEED
from engine.types import FloatArray
from engine.video.ticks import RATE
from femap.columns import Column, seconds, table
from femap.experiment.apex import scales, unit_when
from femap.experiment.contrasts import COMPARED, LEVELS, UNIT, number
from femap.experiment.levels import in_order, is_between
from femap.experiment.settings import check_number
from femap.experiment.trials import MEASURE
from femap.summaries import GROUP, VISIT

ALL_TRIALS = "(all trials)"
SINGLE_BATCHES = 24
"""The most sums that a single subject's trials of one condition are kept in, for the test."""

TIME_COURSES = [
    Column("condition", "text", "The stimulus, or the level of the column that is the condition."),
    *(GROUP, VISIT, MEASURE, UNIT),
    seconds("time_s", "Time from the onset."),
    Column("n", "integer", "The subjects in the mean, or a single subject's trials."),
    number("mean", "The mean of the subjects' own changes from baseline."),
    number("ci_low", "The lower end of its 95% t interval, from n = 3."),
    number("ci_high", "The upper end of that interval."),
]
TIME_CONTRASTS = [
    *(MEASURE, *LEVELS),
    seconds("start_s", "From the onset to the cluster's start."),
    seconds("end_s", "From the onset to its end, which is not included."),
    number("p", "The cluster's, corrected over time but not over measures or levels.", 4),
    number("difference", "The level's mean in the cluster, less the reference's."),
    *COMPARED[:2],
]


@dataclass(frozen=True)
class CourseSums:
    """One recording's trials, summed in each condition.

    Attributes:
        names: its subject, group and visit.
        conditions: that of each sum.
        start: the first tick, counted from the onset.
        sums: (measures, sums, 3, ticks) the count, sum and sum of squares of the changes.
    """

    names: Mapping[str, Any]
    conditions: list[str]
    measures: list[str]
    start: int
    sums: FloatArray

    def pooled(self) -> Self:
        return replace(self, conditions=[ALL_TRIALS] * len(self.conditions))

    def to_bytes(self) -> bytes:
        text = json.dumps([self.names, self.conditions, self.measures, self.start])
        return archive.pack({"text": np.frombuffer(text.encode(), np.uint8), "sums": self.sums})

    @classmethod
    def from_bytes(cls, data: bytes, wanted: Collection[str]) -> Self:
        """Read back those of the `wanted` measures that it has."""
        arrays = archive.unpack(data)
        names, conditions, measures, start = json.loads(arrays["text"].tobytes())
        kept = [place for place, name in enumerate(measures) if name in wanted]
        return cls(names, conditions, [measures[at] for at in kept], start, arrays["sums"][kept])


class TimeCourses:
    """The courses of a study. `split` is "group", "visit", or None to compare conditions."""

    def __init__(
        self,
        recordings: Iterable[CourseSums],
        split: str | None = None,
        apex_sizes: pd.DataFrame | None = None,
        relative: bool = False,
    ) -> None:
        parts = [r for r in recordings if r.sums.any() and (not split or r.names.get(split))]
        keys = pd.DataFrame(
            [
                (r.names["subject"] or "", r.names[split] if split else c)
                for r in parts
                for c in r.conditions
            ],
            columns=["subject", "level"],
        )
        self.split, self.levels = split, in_order(keys.level)
        codes = keys.subject.unique()
        measures = list(dict.fromkeys(name for each in parts for name in each.measures))
        factors = pd.DataFrame(1.0, codes, measures)
        if is_scaled := is_between(keys.subject, keys.level) and not relative:
            factors = scales(pd.Series(codes, codes), measures, apex_sizes)
        self.units = {name: unit_when(name, "change", is_scaled) for name in map(str, factors)}
        self.dropped = [name for name in measures if name not in self.units]
        self._is_single, self._start = len(codes) == 1, parts[0].start if parts else 0
        self._scale = dict(zip(codes, factors.to_numpy(float)[:, :, None], strict=True))
        shape = len(self.units), 3, max((each.sums.shape[-1] for each in parts), default=0)
        # By condition and level, the sums of each subject, or of a single subject's batches.
        self._cells: dict[tuple[str, str], dict[Any, FloatArray]] = defaultdict(dict)
        places = {name: place for place, name in enumerate(self.units)}
        for index, each in enumerate(parts):
            rows = [places[name] for name in each.measures if name in places]
            sums = each.sums[[name in places for name in each.measures]]
            for batch, condition in enumerate(each.conditions):
                unit = (index, batch) if self._is_single else each.names["subject"] or ""
                cell = self._cells[condition, each.names[split] if split else condition]
                cell.setdefault(unit, np.zeros(shape))[rows, :, : sums.shape[-1]] += sums[:, batch]

    def to_data_frame(self) -> pd.DataFrame:
        """Return the means with their intervals."""
        parts = []
        for condition, level in self._keys():
            if self._is_single:  # each trial is one observation
                total = np.sum(list(self._cells[condition, level].values()), axis=0).swapaxes(0, 1)
            else:
                means = np.array(list(self._means(condition, level).values()))
                total = np.nansum([np.isfinite(means), means, means**2], axis=1)
            names = {"condition": condition, self.split or "group": self.split and level}
            parts.append(self._rows(total).assign(**names))
        return table(TIME_COURSES, pd.concat(parts, ignore_index=True) if parts else [])

    def contrasts(self, by: str, reference: str | None = None, seed: int = 0) -> pd.DataFrame:
        """Return the clusters, from the onset on, where a level differs from the reference."""
        check_number(seed, "The seed", 0, MAX_SEED)
        reference, rows = reference if reference in self.levels else next(iter(self.levels), ""), []
        for condition, level in self._keys():
            other = (condition if self.split else reference or "", reference or "")
            if level == reference or len(self._cells.get(other, ())) < 2:
                continue
            both = self._means(condition, level), self._means(*other)
            absent = np.full_like(next(iter(both[0].values())), np.nan)
            units = sorted({*both[0], *both[1]})
            a, b = (
                np.array([side.get(u, absent) for u in units])[..., -self._start :] for side in both
            )
            named = {"by": by, "condition": self.split and condition}
            named |= {"level": level, "reference": reference}
            for place, measure in enumerate(self.units):
                for start, end, p in clusters(a[:, place], b[:, place], int(seed)):
                    means = [
                        np.nanmean(side[:, place, start:end], axis=0).mean() for side in (a, b)
                    ]
                    found = {"start_s": start / RATE, "end_s": end / RATE, "p": p}
                    rows.append(
                        named | found | {"measure": measure, "difference": np.subtract(*means)}
                    )
        return table(TIME_CONTRASTS, rows)

    def _keys(self) -> Iterator[tuple[str, str]]:
        for condition in in_order([condition for condition, _ in self._cells]):
            yield from ((condition, x) for x in self.levels if (condition, x) in self._cells)

    def _means(self, condition: str, level: str) -> dict[Any, FloatArray]:
        """Return each observation's mean course, shape (measures, ticks)."""
        return {
            unit: self._scale.get(unit, 1) * sums[:, 1] / np.where(sums[:, 0], sums[:, 0], np.nan)
            for unit, sums in self._cells[condition, level].items()
        }

    def _rows(self, total: FloatArray) -> pd.DataFrame:
        measures, ticks = np.nonzero(total[0])
        n, sums, squares = total[:, measures, ticks]
        mean = sums / n
        scatter = squares - n * mean**2
        scatter[scatter <= 1e-12 * squares + 1e-18] = 0  # the values are equal, apart from rounding
        margin = margins(np.sqrt(scatter / np.maximum(n - 1, 1)), n)
        names = {"measure": list(self.units), "unit": list(self.units.values())}
        return pd.DataFrame(
            {name: np.array(values, object)[measures] for name, values in names.items()}
            | {"time_s": (self._start + ticks) / RATE, "n": n, "mean": mean}
            | {"ci_low": mean - margin, "ci_high": mean + margin}
        )
