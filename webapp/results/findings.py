"""A study's stored results, put together for the library's time courses and contrasts."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from itertools import chain
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from sqlalchemy import select

from engine import archive
from engine.errors import InputError
from engine.predictions import METHODS
from engine.types import Arrays
from femap.columns import table
from femap.experiment.apex import APEX_SIZES, scales
from femap.experiment.contrasts import Comparison, compare, in_order
from femap.experiment.settings import measures_among
from femap.experiment.time_courses import ALL_TRIALS, CourseSums, average
from femap.experiment.trials import CAUSES, TRIALS, Trials
from femap.names import name_key
from femap.plotting.limits import MAX_CONDITIONS, MAX_LEVELS
from femap.summaries import SUMMARY, Shares
from webapp.database import db
from webapp.messages import counted
from webapp.results.models import StoredResult
from webapp.results.service import CONTEXT, conditions_of
from webapp.results.settings import COMPARED, StudySettings

if TYPE_CHECKING:
    from femap.plotting.style import Drawing

BATCH = 20
"""Recordings whose arrays are in memory at once."""


class Findings:
    """Of a whole study, or of some of its recordings. `by` is always one of `COMPARED`."""

    def __init__(self, results: Sequence[StoredResult], settings: StudySettings) -> None:
        self.settings = settings
        unposed = [result for result in results if not result.facts["is_posed"]]
        newest = max((result.facts["generation"] or [] for result in unposed), default=[])
        # Analyses of different versions do not compare, so only the newest count.
        self.outdated = [r for r in unposed if (r.facts["generation"] or newest) != newest]
        self.results = [r for r in unposed if (r.facts["generation"] or newest) == newest]
        self.with_trials = [result for result in self.results if result.about]
        self.with_shares = [
            r for r in self.results if r.analysis_id and r.facts["left_out"] != "doubted"
        ]
        # A study without any model lacks none.
        has_models = any(result.analysis_id for result in self.results)
        self.due = self._distinct(
            "subject",
            [r for r in results if r.facts["is_due"] or (has_models and not r.analysis_id)],
        )

    @property
    def outdated_notice(self) -> str | None:
        """Say whom every comparison lacks, because an earlier version analysed them."""
        if not self.outdated:
            return None
        return (
            f"These results lack {counted(len(self.outdated), 'recording')} of "
            f"{', '.join(self._distinct('subject', self.outdated))}, which an earlier version "
            "analysed. Analyses of different versions do not compare."
        )

    def only(self, name: str, value: str) -> "Findings":
        """The recordings of one subject or visit."""
        return Findings([r for r in self.results if r.facts["names"][name] == value], self.settings)

    @property
    def subjects(self) -> list[str]:
        return self._distinct("subject", self.with_trials)

    @property
    def visits(self) -> list[str]:
        """Those with an analysis."""
        return in_order(self._distinct("visit", self.with_shares))

    def recordings_left_out(self, cause: str) -> list[StoredResult]:
        return [result for result in self.results if result.facts["left_out"] == cause]

    def without(self, name: str) -> list[str]:
        """The subjects who have trials with no visit, or no group."""
        return self._distinct(
            "subject", [r for r in self.with_trials if not r.facts["names"][name]]
        )

    @cached_property
    def about(self) -> pd.DataFrame:
        """A row for each trial, with the columns that name it and its event's further ones."""
        parts = self.with_trials
        counts = [len(result.about["trial"]) for result in parts]
        names = pd.DataFrame([result.facts["names"] for result in parts], dtype=object)
        columns = {
            name: list(chain(*(r.about.get(name) or [None] * len(r.about["trial"]) for r in parts)))
            for name in dict.fromkeys(name for result in parts for name in result.about)
        }
        return (
            names.take(np.repeat(range(len(parts)), counts))
            .reset_index(drop=True)
            .assign(**columns)
        )

    @property
    def further_columns(self) -> list[str]:
        ours = {column.name for column in TRIALS}
        return [name for name in self.about if name not in ours]

    @cached_property
    def measures(self) -> list[str]:
        return measures_among(name for each in self.with_trials for name in each.facts["measures"])

    @cached_property
    def conditions(self) -> pd.Series:
        return conditions_of(self.about, self.settings)

    @cached_property
    def condition_count(self) -> int:
        return self.conditions.nunique()

    @property
    def unmatched_conditions(self) -> list[str]:
        """Those that the settings name, and no trial has."""
        found = set(map(name_key, self.conditions.unique())) if self.settings.conditions else set()
        return [name for name in self.settings.conditions if name_key(name) not in found]

    @property
    def is_pooled(self) -> bool:
        """Whether there are too many conditions to draw, so that all trials count as one."""
        return self.condition_count > MAX_CONDITIONS

    @cached_property
    def levels(self) -> dict[str, list[str]]:
        """By each of `COMPARED`."""
        compared = [result for result in self.with_trials if result.facts["conditions"]]
        found = {by: in_order(self._distinct(by, compared)) for by in ("visit", "group")}
        return {"condition": [] if self.is_pooled else in_order(self.conditions.dropna()), **found}

    @property
    def comparable(self) -> list[str]:
        return [by for by in COMPARED if 1 < len(self.levels[by]) <= MAX_LEVELS]

    def measures_for(self, by: str) -> list[str]:
        """Those that can be shown, with the one to show first in front."""
        tested = [name for name in self.measures if name in self.settings.tested] or self.measures
        if by != "group" or self.settings.relative or self.settings.outcome == "latency_s":
            return tested
        comparable = list(scales(pd.Series(self.subjects), tested, self.apex_sizes))
        return sorted(comparable or ["amplitude"], key=lambda name: name != "amplitude")

    @cached_property
    def sizes_by_subject(self) -> dict[str, dict[str, float]]:
        each = (result.facts for result in self.results)
        return {f["names"]["subject"]: f["apex_sizes"] for f in each if f["apex_sizes"]}

    @cached_property
    def apex_sizes(self) -> pd.DataFrame:
        rows = [
            {"subject": code, "label": label, "apex_size": size}
            for code, sizes in self.sizes_by_subject.items()
            for label, size in sizes.items()
        ]
        return table(APEX_SIZES, rows)

    def values(self, name: str, measures: Sequence[str]) -> pd.DataFrame:
        """A column of the trial table, with a row for each trial and a column for each measure."""
        found, start = np.full((len(self.about), len(measures)), np.nan), 0
        for result, arrays in self._arrays("trials", self.with_trials, name):
            own = {name: place for place, name in enumerate(result.facts["measures"])}
            columns = [place for place, name in enumerate(measures) if name in own]
            rows = slice(start, start := start + len(arrays[name]))
            found[rows, columns] = arrays[name][:, [own[measures[place]] for place in columns]]
        return pd.DataFrame(found, columns=list(measures), copy=False)

    def trials_left_out(self, measure: str) -> Counter[str | None]:
        """How many of a measure's trials each of `CAUSES` took. None counts those that are left."""
        codes = self.values("left_out", [measure])[measure].dropna().astype(int)
        return Counter(dict(zip([None, *CAUSES], np.bincount(codes).tolist(), strict=False)))

    def exclusions(self, trials: Counter[str | None]) -> list[str]:
        """A sentence for each rule that is on, and each other cause among `trials_left_out`."""
        rules = {
            "speech": self.settings.trials.skip_speech,
            "turn": self.settings.trials.max_turn is not None,
            "quality": self.settings.skip_poor_quality,
        }
        lines = []
        for cause, phrase in CAUSES.items():
            counts = [counted(trials[cause], "trial")]
            if cause in ("speech", "turn"):
                frames = sum(r.facts["frames_left_out"].get(cause, 0) for r in self.with_trials)
                counts.insert(0, counted(frames, "frame"))
            elif cause not in ("face", "baseline"):
                counts.insert(0, counted(len(self.recordings_left_out(cause)), "recording"))
            if trials[cause] or rules.get(cause):
                lines.append(f"Left out for {phrase}: {' and '.join(counts)}.")
        return lines

    def comparison(self, by: str, measures: Sequence[str] | None = None) -> Comparison:
        settings = self.settings
        conditions = self.conditions.mask(self.conditions.notna() & self.is_pooled, ALL_TRIALS)
        found = compare(
            self.about.assign(condition=conditions),
            self.values(settings.outcome, measures or self.measures_for(by)),
            by,
            None if by == "condition" else "condition",
            settings.outcome,
            settings.references.get(by),
            self.apex_sizes,
            settings.relative,
        )
        return replace(found, by=settings.condition) if by == "condition" else found

    def time_courses(self, by: str, measures: Sequence[str]) -> pd.DataFrame:
        parts = []
        for result, arrays in self._arrays("courses", self.with_trials):
            facts = result.facts
            own = {name: place for place, name in enumerate(facts["measures"]) if name in measures}
            sums, start = arrays["sums"][list(own.values())], int(arrays["start"])
            part = CourseSums(facts["names"], facts["conditions"], list(own), start, sums)
            parts.append(part.pooled() if self.is_pooled else part)
        return average(parts, _split(by), self.apex_sizes, self.settings.relative)

    def drawing(self, kind: str, by: str, measure: str) -> "Drawing | None":
        """The "time-course" or the "contrast". None if there is nothing to draw."""
        from femap.plotting.trials import contrast_drawing, course_drawing

        if kind == "time-course":
            courses = self.time_courses(by, [measure])
            return course_drawing(courses, _split(by)) if len(courses) else None
        comparison = self.comparison(by, [measure])
        if by not in self.comparable or not comparison.points.notna().any(axis=None):
            return None
        return contrast_drawing(comparison, comparison.contrasts(), measure)

    def trial_tables(self) -> Iterator[pd.DataFrame]:
        """The trial table, a recording at a time."""
        for result, arrays in self._arrays("trials", self.with_trials):
            about = pd.DataFrame({**result.facts["names"], **result.about})
            yield Trials(about, result.facts["measures"], arrays).to_data_frame()

    def listed_trials(self, measure: str, start: int, count: int) -> list[dict[str, Any]]:
        """A few rows of the trial table, each with its `recording_id`."""
        ends = np.cumsum([len(result.about["trial"]) for result in self.with_trials])
        rows = np.arange(start, min(start + count, len(self.about)))
        owners = np.searchsorted(ends, rows, "right")
        shown = [self.with_trials[owner] for owner in np.unique(owners)]
        arrays = {result.recording_id: each for result, each in self._arrays("trials", shown)}
        listed = (
            self.about.iloc[rows]
            .assign(condition=self.conditions.iloc[rows].fillna(""))
            .to_dict("records")
        )
        for trial, owner in zip(listed, owners, strict=True):
            result = self.with_trials[owner]
            trial["recording_id"], measures = result.recording_id, result.facts["measures"]
            if measure in measures:
                place = trial["trial"] - 1, measures.index(measure)
                trial |= {name: each[place] for name, each in arrays[result.recording_id].items()}
                trial["left_out"] = [None, *CAUSES.values()][trial["left_out"]]
        return listed

    @cached_property
    def stimuli(self) -> list[str]:
        """Those that have shares of time, after the whole recording."""
        each = self._arrays("shares", self.with_shares, "stimuli")
        return list(
            dict.fromkeys(name for _, arrays in each for name in arrays["stimuli"].tolist())
        )

    def summaries(
        self, methods: Sequence[str] = METHODS, stimuli: Sequence[str] | None = None
    ) -> Iterator[dict[str, Any]]:
        """The summary table's columns, a recording at a time."""
        for result, arrays in self._arrays("shares", self.with_shares):
            rows = Shares.from_arrays(arrays).rows(methods, stimuli)
            names = result.facts["names"] | {"checksum": result.facts["checksum"]}
            yield rows | {name: np.full(len(rows["share"]), x, object) for name, x in names.items()}

    def summary(
        self, methods: Sequence[str] = METHODS, stimuli: Sequence[str] | None = None
    ) -> pd.DataFrame:
        """Only its rows with a label, from which groups are compared."""
        parts = [
            {name: values[part["status"] == "ok"] for name, values in part.items()}
            for part in self.summaries(methods, stimuli)
        ]
        columns = [*SUMMARY, *CONTEXT]
        joined = {
            c.name: np.concatenate([part[c.name] for part in parts]) for c in columns if parts
        }
        return table(columns, joined)

    @staticmethod
    def _distinct(name: str, results: Sequence[StoredResult]) -> list[str]:
        return list(dict.fromkeys(filter(None, (r.facts["names"][name] for r in results))))

    @staticmethod
    def _arrays(
        column: str, results: Sequence[StoredResult], *names: str
    ) -> Iterator[tuple[StoredResult, Arrays]]:
        """Not loaded through the rows, which would keep them all. Some are not stored at all."""
        for start in range(0, len(results), BATCH):
            batch = results[start : start + BATCH]
            ids = [result.id for result in batch if column not in vars(result)]
            query = select(StoredResult.id, getattr(StoredResult, column))
            rows = db.session.execute(query.where(StoredResult.id.in_(ids)))
            loaded = {row[0]: row[1] for row in rows}
            for result in batch:
                if (packed := vars(result).get(column) or loaded.get(result.id)) is None:
                    raise InputError("The results have just changed. Reload the page.")
                yield result, archive.unpack(packed, *names)


def _split(by: str) -> str | None:
    return None if by == "condition" else by
