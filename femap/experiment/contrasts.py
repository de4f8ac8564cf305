"""Contrasts between conditions, visits or groups."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from engine.contrasts import holm, t_tests
from engine.errors import InputError
from femap.columns import Column, table
from femap.experiment.apex import scales, unit_when
from femap.experiment.levels import (
    check_equal_windows,
    check_levels,
    in_order,
    is_between,
    report_dropped,
)
from femap.experiment.settings import as_names
from femap.experiment.trials import MEASURE, as_text, pivot_trials
from femap.experiment.whole_recordings import SUMMARY_OUTCOME, is_summary, pivot_summary

PAIRED, WELCH, OVERLAPPING = "paired t", "Welch's t", "partly paired t"
OVER_TRIALS, OVER_RECORDINGS = "Welch's t over trials", "Welch's t over recordings"
SPLITS = ("group", "visit")
PAIR_OUTCOME = "r_held_out"


def number(name: str, meaning: str, decimals: int = 6) -> Column:
    return Column(name, "number", meaning, decimals=decimals)


UNIT = Column("unit", "text", "The unit of the means and their intervals.")
OUTCOME = Column(
    "outcome",
    "text",
    "change, peak or latency_s; summary for whole recordings; r_held_out for pairs.",
)
LEFT_OUT = Column(
    "left_out", "text", "The subjects who have trials, but no level or no value to test."
)
COMPARED = [
    Column("by", "text", "The column of the trial table whose levels are compared."),
    Column("condition", "text", "The condition in which visits or groups are compared."),
    MEASURE,
]
LEVELS = [
    Column("level", "text", "The condition, visit or group that is compared."),
    Column("reference", "text", "The one that it is compared with."),
]
CONTRASTS = [
    *(*COMPARED, OUTCOME, UNIT, *LEVELS),
    Column("test", "text", f"{PAIRED}, {WELCH}, {OVERLAPPING}, or for one subject {OVER_TRIALS}."),
    Column("n", "integer", "The level's subjects, or a single subject's trials."),
    Column("n_reference", "integer", "The same for the reference."),
    number("mean", "The level's mean of the subjects' own means."),
    number("mean_reference", "The same for the reference."),
    number("difference", "The level's mean less the reference's."),
    number("ci_low", "The lower end of the difference's 95% interval, which is not corrected."),
    number("ci_high", "The upper end of that interval."),
    number("effect_size", "Cohen's dz for a paired test, and otherwise Cohen's d.", 4),
    number("t", "The test's statistic; empty for under two observations, or equal ones.", 4),
    number("df", "Its degrees of freedom.", 2),
    number("p", "Two-sided.", 10),
    number("p_holm", "Corrected by Holm's method for all the tests with this `by`.", 10),
    Column("n_both", "integer", "The subjects who have both levels."),
    LEFT_OUT,
]


@dataclass(frozen=True)
class Comparison:
    """The values that contrasts are taken between, and that their figure draws.

    Attributes:
        points: a column for each measure, indexed by condition, level and subject. Each is a
            subject's mean, or for a single subject one trial, with its row in place of the subject.
        conditions: empty text if the comparison is not split by condition.
        levels: in their natural order, with the reference among them.
        unseen: the subjects who have no level, or beside a single subject no value.
    """

    by: str
    outcome: str
    points: pd.DataFrame
    conditions: list[str]
    levels: list[str]
    reference: str | None
    is_single: bool
    is_scaled: bool
    unseen: list[str]

    def unit(self, measure: str) -> str:
        if self.outcome == PAIR_OUTCOME:
            return ""
        return unit_when(measure, self.outcome, self.is_scaled)

    def contrasts(self) -> pd.DataFrame:
        """Test each level against the reference."""
        groups = self.points.groupby(level=[0, 1], sort=False)
        cells: dict[Any, pd.DataFrame] = {key: cell.droplevel([0, 1]) for key, cell in groups}
        parts = [
            self._test(cells[condition, level], cells[condition, self.reference]).assign(
                condition=condition or None, level=level
            )
            for condition in self.conditions
            for level in self.levels
            if level != self.reference
            and {(condition, level), (condition, self.reference)} <= cells.keys()
        ]
        found = table(CONTRASTS, pd.concat(parts, ignore_index=True) if parts else [])
        named = {"by": self.by, "outcome": self.outcome, "reference": self.reference}
        return found.assign(**named, p_holm=holm(found.p.to_numpy()))

    def _test(self, own: pd.DataFrame, other: pd.DataFrame) -> pd.DataFrame:
        own, other = own.align(other, "outer", axis=0)
        found = t_tests(own.to_numpy(), other.to_numpy())
        is_paired = (found["n_both"] == found["n"]) & (found["n"] == found["n_reference"])
        tests = np.select([found["n_both"] == 0, is_paired], [WELCH, PAIRED], OVERLAPPING)
        missing = (own.isna() & other.isna()).to_numpy().T
        left_out = [[*self.unseen, *own.index[each & (not self.is_single)]] for each in missing]
        single_test = OVER_RECORDINGS if self.outcome == SUMMARY_OUTCOME else OVER_TRIALS
        named = {"measure": list(own), "unit": list(map(self.unit, own))}
        return pd.DataFrame(named | found).assign(
            test=single_test if self.is_single else tests,
            left_out=[", ".join(in_order(each)) if len(each) else None for each in left_out],
        )


def compare(
    about: pd.DataFrame,
    values: pd.DataFrame,
    by: str,
    condition: str | None,
    outcome: str,
    reference: str | None,
    apex_sizes: pd.DataFrame | None = None,
    relative: bool = False,
    weights: pd.Series | None = None,
) -> Comparison:
    """Average trials into the points that a contrast is taken between.

    `about` names each trial, and `values` has its `outcome`, with a column for each measure.
    `weights` are the trials' in a subject's mean. By default they are equal.
    """
    keys = pd.DataFrame(
        {
            "condition": as_text(about[condition]) if condition else "",
            "level": as_text(about[by]),
            "subject": as_text(about.subject).fillna(""),
        }
    ).dropna()
    check_equal_windows(about, keys.level, outcome)
    # Trials without any value, such as a doubted recording's, must not decide the design.
    seen = keys[values.notna().any(axis=1)[keys.index]]
    levels = in_order(keys.level)
    reference = (
        reference if reference in levels else next(iter(in_order(seen.level) or levels), None)
    )
    # One pair's conversations are too few to stand in for pairs, as one subject's trials do.
    is_single = (seen if len(seen) else keys).subject.nunique() == 1 and outcome != PAIR_OUTCOME
    is_scaled = is_between(keys.subject, keys.level) and not (is_single or relative)
    everyone = set(as_text(about.subject).dropna().unique())
    unseen = list(everyone - set((seen if is_single else keys).subject.unique()))
    if is_single:
        keys = keys.assign(subject=keys.index)
    own = values if len(keys) == len(values) else values.loc[keys.index]
    cells = [keys[name] for name in keys]
    if weights is None:
        points = own.groupby(cells).mean()
    else:
        shares = own.notna().mul(weights[keys.index], axis=0)
        points = (own * shares).groupby(cells).sum(min_count=1) / shares.groupby(cells).sum()
    if is_scaled := is_scaled and outcome != "latency_s":
        factors = scales(points.index.to_frame().subject, list(points), apex_sizes)
        points = points[list(factors)] * factors
    design = in_order(keys.condition), levels, reference
    return Comparison(by, outcome, points, *design, is_single, is_scaled, unseen)


def compare_recordings(
    summary: pd.DataFrame, by: str, measures: Sequence[str] | None, reference: str | None
) -> Comparison:
    """Compare the rows of `summarize`. A subject's recordings count by their usable time."""
    about, values = pivot_summary(summary, by, measures)
    return compare(about, values, by, None, SUMMARY_OUTCOME, reference, None, True, about.usable_s)


def compare_pairs(
    synchrony: pd.DataFrame,
    by: str,
    condition: str | None = None,
    measures: Sequence[str] | None = None,
    reference: str | None = None,
) -> Comparison:
    """Compare the `r_held_out` of the rows of `synchrony`, with pairs in place of subjects."""
    unit = "pair" if "pair" in synchrony else "recording"
    if lacking := [name for name in (unit, by) if name not in synchrony]:
        raise InputError(f"The synchrony table has no column {' or '.join(lacking)}. Add it.")
    rows = synchrony.reset_index(drop=True)
    chosen = as_names(rows.measure if measures is None else measures)
    if unknown := [name for name in chosen if name not in set(rows.measure)]:
        raise InputError(f"The synchrony table has no measure {', '.join(unknown)}.")
    values = pd.DataFrame({name: rows[PAIR_OUTCOME].where(rows.measure == name) for name in chosen})
    about = rows.assign(subject=rows[unit])
    return compare(about, values, by, condition, PAIR_OUTCOME, reference, relative=True)


def contrasts(
    trials: pd.DataFrame,
    by: str = "stimulus",
    *,
    condition: str | None = "stimulus",
    outcome: str = "change",
    reference: str | None = None,
    measures: Sequence[str] | None = None,
    apex_sizes: pd.DataFrame | None = None,
    relative: bool = False,
) -> pd.DataFrame:
    """Test each level of a column of the trial table against a reference, for each measure.

    Trials are averaged within each subject first, and everyone with a value counts. The t test is
    paired for those who have both levels, and Welch's for the others. A single subject gets Welch's
    over their trials, which speaks for that person only.

    Args:
        trials: the table that `trials` returns. It may also be the table of `summarize`, with a
            column `subject`, whose recordings then take the place of trials. Of the table of
            `synchrony`, `r_held_out` is tested, with pairs in place of subjects.
        by: the column to compare: "stimulus", a further column of the events, "visit" or "group".
        condition: visits and groups are compared in each level of this column. None pools them.
        outcome: what is tested: "change", "peak" or "latency_s".
        reference: the level that the others are compared with. By default it is one with a name
            such as control or pre, or else the first.
        measures: the measures to test. By default, all in the table.
        apex_sizes: from `femap.apex_sizes`. An intensity is relative to one person's apex, so
            between people it is scaled by these to `amplitude` units, or else left out.
        relative: compare intensities and valence between people as they are, without scaling.

    Returns:
        A row for each test, with the `difference`, its 95% interval from `ci_low` to `ci_high`,
        `effect_size` and `p`. `p_holm` is corrected for all the rows.
    """
    options = (by, condition, outcome, reference, measures, apex_sizes, relative)
    return comparison_of(trials, *options).contrasts()


def comparison_of(
    trials: pd.DataFrame,
    by: str = "stimulus",
    condition: str | None = "stimulus",
    outcome: str = "change",
    reference: str | None = None,
    measures: Sequence[str] | None = None,
    apex_sizes: pd.DataFrame | None = None,
    relative: bool = False,
) -> Comparison:
    """Return the `Comparison` of a trial table or a summary, with the options of `contrasts`."""
    reference = None if reference is None else str(reference)
    if is_summary(trials) or PAIR_OUTCOME in getattr(trials, "columns", ()):
        compare_rows = compare_recordings if is_summary(trials) else compare_pairs
        found = compare_rows(trials, by, measures=measures, reference=reference)
        check_levels(found.levels, by, reference)
        return found
    condition = condition if by in SPLITS else None
    about, values = pivot_trials(trials, outcome, measures, [by, *filter(None, [condition])])
    found = compare(about, values, by, condition, outcome, reference, apex_sizes, relative)
    check_levels(found.levels, by, reference)
    report_dropped([str(m) for m in values if m not in found.points], measures is not None)
    return found
