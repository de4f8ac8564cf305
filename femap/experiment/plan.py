"""A study's plan of analysis, and the tables and figures that it gives of its trials."""

from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

import pandas as pd

from femap import plotting
from femap.columns import table
from femap.experiment.apex import scales
from femap.experiment.contrasts import CONTRASTS, SPLITS, Comparison, compare
from femap.experiment.cutting import TrialCutter, describe, shortest_window
from femap.experiment.effects import fit_effects
from femap.experiment.levels import in_order, is_between
from femap.experiment.settings import TrialSettings, measures_among
from femap.experiment.time_courses import ALL_TRIALS, SINGLE_BATCHES, CourseSums, TimeCourses
from femap.experiment.trials import CAUSES, RecordingTrials, Trials, as_text
from femap.names import name_key
from femap.plotting.limits import MAX_CONDITIONS, MAX_LEVELS

if TYPE_CHECKING:
    from femap.plotting.style import Drawing


@dataclass(frozen=True)
class StudyPlan:
    """The options of `trials`, `contrasts` and `effects`, as a study keeps them.

    Attributes:
        trials: without `measures`, since every one is cut.
        condition: the column of the trial table that is compared.
        conditions: the only values of it that are compared. Empty for all.
        tested: the planned measures, whose tests are corrected together.
        references: for "condition", "visit" and "group", the level that was chosen.
    """

    trials: TrialSettings = field(default_factory=TrialSettings)
    skip_poor_quality: bool = False
    condition: str = "stimulus"
    conditions: list[str] = field(default_factory=list)
    outcome: str = "change"
    tested: list[str] = field(default_factory=list)
    references: dict[str, str] = field(default_factory=dict)
    relative: bool = False
    formula: str = ""

    def conditions_of(self, about: pd.DataFrame) -> pd.Series:
        """Return each trial's condition, or None for one that is not compared."""
        if self.condition not in about:
            return pd.Series(None, about.index, object)
        found = as_text(about[self.condition])
        if wanted := set(map(name_key, self.conditions)):
            kept = [each for each in found.dropna().unique() if name_key(each) in wanted]
            return found.where(found.isin(kept), None)
        return found

    def shortest_window(self, events: pd.DataFrame) -> float | None:
        """Return how long one recording's peaks can be sought, in the conditions that count."""
        if self.conditions:
            events = events[self.conditions_of(pd.DataFrame(describe(events))).notna()]
        return shortest_window(events, self.trials)

    def cut(
        self,
        frames: pd.DataFrame,
        events: pd.DataFrame,
        names: Mapping[str, Any],
        *,
        left_out: str | None,
        peak_until: float | None,
        is_single: bool,
    ) -> tuple[RecordingTrials, CourseSums]:
        """Cut one recording of a study. `is_single` is True if the study has only one subject."""
        cutter = TrialCutter(frames, events, replace(self.trials, peak_until=peak_until), left_out)
        trials = cutter.trials(names)
        conditions = self.conditions_of(pd.DataFrame({**names, **trials.about}))
        if conditions.nunique() > MAX_CONDITIONS:
            conditions = conditions.mask(conditions.notna(), ALL_TRIALS)
        return trials, cutter.courses(names, conditions, SINGLE_BATCHES if is_single else 1)


@dataclass
class TrialReport:
    """The tables and figures that a plan gives of some trials.

    In every method, `by` is "condition", "visit" or "group".

    Attributes:
        trials: they need hold only the plan's outcome and `left_out`.
        load_courses: returns their recordings' sums of the given measures.
    """

    trials: Trials
    load_courses: Callable[[Sequence[str]], Iterable[CourseSums]]
    plan: StudyPlan
    apex_sizes: pd.DataFrame

    @cached_property
    def subjects(self) -> list[str]:
        return list(dict.fromkeys(each.names["subject"] for each in self.trials.recordings))

    def without(self, name: str) -> list[str]:
        """Return the subjects who have trials with no visit, or no group."""
        names = (each.names for each in self.trials.recordings)
        return list(dict.fromkeys(each["subject"] for each in names if not each[name]))

    @cached_property
    def measures(self) -> list[str]:
        return measures_among(self.trials.measures)

    @cached_property
    def conditions(self) -> pd.Series:
        return self.plan.conditions_of(self.trials.about)

    @cached_property
    def condition_count(self) -> int:
        return self.conditions.nunique()

    @property
    def unmatched_conditions(self) -> list[str]:
        """The conditions that the plan names and no trial has."""
        found = (
            set(map(name_key, self.conditions.dropna().unique())) if self.plan.conditions else ()
        )
        return [name for name in self.plan.conditions if name_key(name) not in found]

    @property
    def is_pooled(self) -> bool:
        """Whether there are too many conditions to draw, so that all trials count as one."""
        return self.condition_count > MAX_CONDITIONS

    @cached_property
    def _design(self) -> pd.DataFrame:
        conditions = self.conditions.mask(self.conditions.notna() & self.is_pooled, ALL_TRIALS)
        return self.trials.about[["subject", *SPLITS]].assign(condition=conditions)

    @cached_property
    def _cells(self) -> pd.DataFrame:
        return self._design.drop_duplicates().dropna(subset="condition")

    @cached_property
    def levels(self) -> dict[str, list[str]]:
        return {by: in_order(self._cells[by].dropna()) for by in ("condition", "visit", "group")}

    @property
    def comparable(self) -> list[str]:
        return [by for by, levels in self.levels.items() if 1 < len(levels) <= MAX_LEVELS]

    def measures_for(self, by: str) -> list[str]:
        """Return the measures that can be shown: planned ones first, then in the usual order."""
        measures, cells = self.measures, self._cells.dropna(subset=by)
        is_exempt = self.plan.relative or self.plan.outcome == "latency_s"
        if is_between(cells.subject, cells[by]) and not is_exempt:
            comparable = list(map(str, scales(pd.Series(self.subjects), measures, self.apex_sizes)))
            measures = sorted(comparable or ["amplitude"], key=lambda name: name != "amplitude")
        return sorted(measures, key=lambda name: name not in self.plan.tested)

    def planned(self, by: str) -> list[str]:
        return [name for name in self.measures_for(by) if name in self.plan.tested]

    def left_out(self, measure: str) -> Counter[str | None]:
        """Count a measure's trials by why they are missing, with those not missing under None."""
        counts = self.trials.of("left_out", [measure])[measure].value_counts()
        causes = [None, *CAUSES]
        return Counter({causes[int(code)]: int(counts[code]) for code in counts.index})

    def frames_left_out(self, rule: str) -> int:
        return sum(each.frames_left_out.get(rule, 0) for each in self.trials.recordings)

    def comparison(self, by: str, measures: Sequence[str]) -> Comparison:
        plan, condition = self.plan, None if by == "condition" else "condition"
        values, reference = self.trials.of(plan.outcome, measures), plan.references.get(by)
        found = compare(
            self._design,
            values,
            by,
            condition,
            plan.outcome,
            reference,
            self.apex_sizes,
            plan.relative,
        )
        return replace(found, by=self._column(by))

    def contrasts(self, by: str) -> tuple[pd.DataFrame, pd.DataFrame]:
        """Return the tests of the planned measures, and of the others. Each has its own p_holm."""
        planned = self.planned(by)
        others = [name for name in self.measures_for(by) if name not in planned]
        planned_tests, other_tests = (
            self.comparison(by, measures).contrasts() if measures else table(CONTRASTS, [])
            for measures in (planned, others)
        )
        return planned_tests, other_tests

    def courses(self, by: str, measures: Sequence[str]) -> TimeCourses:
        sums = (each.pooled() if self.is_pooled else each for each in self.load_courses(measures))
        return TimeCourses(sums, by if by in SPLITS else None, self.apex_sizes, self.plan.relative)

    def time_contrasts(self, by: str, courses: TimeCourses) -> pd.DataFrame:
        return courses.contrasts(self._column(by), self.plan.references.get(by))

    def effects(self, measures: Sequence[str]) -> pd.DataFrame:
        """Fit the plan's formula to the trials of the conditions that it names, or else to all."""
        plan = self.plan
        kept = self.conditions.notna() | (not plan.conditions)
        about, values = self.trials.about[kept], self.trials.of(plan.outcome, measures)[kept]
        references = {self._column(by): level for by, level in plan.references.items()}
        return fit_effects(
            about, values, plan.formula, plan.outcome, references, self.apex_sizes, plan.relative
        )

    def drawing(self, kind: str, by: str, measure: str) -> "Drawing | None":
        """Draw the "time-course" or the "contrast". None if there is nothing to draw."""
        if kind == "time-course":
            means = (courses := self.courses(by, [measure])).to_data_frame()
            clusters = self.time_contrasts(by, courses) if by in self.comparable else None
            return plotting.course_drawing(means, courses.split, clusters) if len(means) else None
        comparison = self.comparison(by, [measure])
        if by not in self.comparable or not comparison.points.notna().any(axis=None):
            return None
        return plotting.contrast_drawing(comparison, comparison.contrasts(), measure)

    def _column(self, by: str) -> str:
        return self.plan.condition if by == "condition" else by
