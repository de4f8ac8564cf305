"""Contrasts between conditions, visits or groups."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from engine.errors import InputError
from femap.columns import Column, table
from femap.experiment.apex import SCALED_UNIT, scales
from femap.experiment.settings import as_names, is_relative, unit_of
from femap.experiment.trials import MEASURE, OUTCOMES, as_text
from femap.interactive import warn

PAIRED, WELCH, OVER_TRIALS = "paired t", "Welch's t", "Welch's t over trials"
_USUAL_REFERENCE = re.compile(r"control|neutral|baseline|placebo|sham|before|pre\b|healthy", re.I)


def _number(name: str, meaning: str, decimals: int = 6) -> Column:
    return Column(name, "number", meaning, decimals=decimals)


UNIT = Column("unit", "text", "The unit of the means and their intervals.")
CONTRASTS = [
    Column("by", "text", "The column of the trial table whose levels are compared."),
    Column("condition", "text", "The condition in which visits or groups are compared."),
    MEASURE,
    Column("outcome", "text", "change, peak or latency_s."),
    UNIT,
    Column("level", "text", "The condition, visit or group that is compared."),
    Column("reference", "text", "The one that it is compared with."),
    Column("test", "text", f"{PAIRED}, {WELCH}, or for a single subject {OVER_TRIALS}."),
    Column("n", "integer", "The level's subjects, or a single subject's trials."),
    Column("n_reference", "integer", "The same for the reference."),
    _number("mean", "The level's mean of the subjects' own means."),
    _number("mean_reference", "The same for the reference."),
    _number("difference", "The level's mean less the reference's."),
    _number("ci_low", "The lower end of the difference's 95% interval, which is not corrected."),
    _number("ci_high", "The upper end of that interval."),
    _number("effect_size", "Cohen's dz for a paired test, and otherwise Cohen's d.", 4),
    _number("t", "The test's statistic; empty for under two observations, or equal ones.", 4),
    _number("df", "Its degrees of freedom.", 2),
    _number("p", "Two-sided.", 10),
    _number("p_holm", "Corrected by Holm's method for all the tests with this `by`.", 10),
]


@dataclass(frozen=True)
class Comparison:
    """The values that contrasts are taken between.

    Attributes:
        points: a column for each measure, indexed by condition, level and subject. Each is a
            subject's mean, or for a single subject one trial, with its row in place of the subject.
        conditions: empty text if the comparison is not split by condition.
        levels: in their natural order, with the reference among them.
    """

    by: str
    outcome: str
    points: pd.DataFrame
    conditions: list[str]
    levels: list[str]
    reference: str | None
    is_single: bool
    is_scaled: bool

    def unit(self, measure: str) -> str:
        if self.outcome == "latency_s":
            return "s"
        return SCALED_UNIT if self.is_scaled and is_relative(measure) else unit_of(measure)

    def cells(self) -> dict[Any, pd.DataFrame]:
        """The points by (condition, level), each indexed by subject."""
        groups = self.points.groupby(level=[0, 1], sort=False)
        return {key: cell.droplevel([0, 1]) for key, cell in groups}

    def contrasts(self) -> pd.DataFrame:
        """Each level against the reference."""
        from engine.contrasts import holm, t_tests  # SciPy's statistics are slow to import

        cells, parts = self.cells(), []
        for condition in self.conditions:
            for level in self.levels:
                own, other = cells.get((condition, level)), cells.get((condition, self.reference))
                if level == self.reference or own is None or other is None:
                    continue
                if paired := not own.index.intersection(other.index).empty:
                    own, other = own.align(other, "inner", axis=0)
                test = OVER_TRIALS if self.is_single else PAIRED if paired else WELCH
                part: dict[str, Any] = {
                    "condition": condition or None,
                    "level": level,
                    "test": test,
                }
                part |= {"measure": list(own), "unit": list(map(self.unit, own))}
                parts.append(pd.DataFrame(part | t_tests(own.to_numpy(), other.to_numpy(), paired)))
        found = table(CONTRASTS, pd.concat(parts, ignore_index=True) if parts else [])
        named = {"by": self.by, "outcome": self.outcome, "reference": self.reference}
        return found.assign(**named, p_holm=holm(found.p.to_numpy()))


def compare(
    about: pd.DataFrame,
    values: pd.DataFrame,
    by: str,
    condition: str | None,
    outcome: str,
    reference: str | None,
    apex_sizes: pd.DataFrame | None = None,
    relative: bool = False,
) -> Comparison:
    """`about` names each trial, and `values` has its `outcome`, with a column for each measure."""
    keys = pd.DataFrame(
        {
            "condition": as_text(about[condition]) if condition else "",
            "level": as_text(about[by]),
            "subject": as_text(about.subject).fillna(""),
        }
    ).dropna()
    levels = in_order(keys.level)
    reference = reference if reference in levels else next(iter(levels), None)
    is_single = keys.subject.nunique() == 1
    if is_single:
        keys["subject"] = keys.index
    points = values.loc[keys.index].groupby([keys[name] for name in keys]).mean()
    subjects = points.index.to_frame().subject
    shared = set(keys.subject[keys.level == reference])
    others = keys[keys.level != reference]
    is_between = not (is_single or others.subject.isin(shared).groupby(others.level).any().all())
    if is_scaled := is_between and not relative and outcome != "latency_s":
        factors = scales(subjects, list(points), apex_sizes)
        points = points[list(factors)] * factors
    conditions = in_order(keys.condition)
    return Comparison(by, outcome, points, conditions, levels, reference, is_single, is_scaled)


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
    """Each level of a column of the trial table against a reference, for each measure.

    Trials are averaged within each subject first. Levels that share subjects get a paired t test,
    and others Welch's. A single subject gets Welch's over their trials, which speaks for that
    person only. `p_holm` corrects for all the rows.

    Args:
        by: "stimulus", a further column of the events, "visit" or "group".
        condition: visits and groups are compared in each level of this column. None pools them.
        outcome: "change", "peak" or "latency_s".
        reference: by default a level with a name such as control or neutral, or else the first.
        measures: by default, all in the table.
        apex_sizes: from `femap.apex_sizes`. An intensity is relative to one person's apex, so
            between people it is scaled by these to `amplitude` units, or else left out.
        relative: compare intensities and valence between people as they are.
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
    """Of a trial table, with the options of `contrasts`."""
    condition = condition if by in ("visit", "group") else None
    if outcome not in OUTCOMES:
        raise InputError(f"The outcome is “{outcome}”, but must be one of {', '.join(OUTCOMES)}.")
    needed = ["subject", "recording", "trial", "measure", outcome, by, *filter(None, [condition])]
    if lacking := [name for name in needed if name not in getattr(trials, "columns", ())]:
        raise InputError(f"The trial table has no column {', '.join(map(str, lacking))}.")
    offered = trials.measure.unique().tolist()
    chosen = offered if measures is None else as_names(measures)
    if unknown := [name for name in chosen if name not in offered]:
        raise InputError(
            f"The trials have no measure {', '.join(unknown)}. They have {', '.join(offered)}."
        )
    about, values = _a_row_a_trial(trials[trials.measure.isin(chosen)], outcome, chosen)
    check_subjects(about)
    reference = None if reference is None else str(reference)
    found = compare(about, values, by, condition, outcome, reference, apex_sizes, relative)
    if len(found.levels) < 2:
        raise InputError(f"A contrast needs two levels of {by}, and there are {len(found.levels)}.")
    if reference not in (None, found.reference):
        raise InputError(f"There is no {by} “{reference}”, only {', '.join(found.levels[:20])}.")
    tell_of_dropped([name for name in chosen if name not in found.points], measures is not None)
    return found


def tell_of_dropped(measures: Sequence[str], were_asked_for: bool) -> None:
    """Of measures that do not compare between people."""
    if measures:
        message = (
            f"Between people, {', '.join(measures)} cannot be compared, being relative to each "
            "person's own apex. Use amplitude, pass `apex_sizes` to scale a label's intensity, or "
            "pass `relative=True`."
        )
        if were_asked_for:
            raise InputError(message)
        warn(message)


def check_subjects(about: pd.DataFrame) -> None:
    """Or several people's trials would pass for one person's."""
    recordings = about.filter(["subject", "visit", "recording", "checksum", "face"])
    recordings = recordings.drop_duplicates()
    shares_a_name = recordings.drop(columns="face", errors="ignore").duplicated().any()
    if shares_a_name or (len(recordings) > 1 and recordings.subject.isna().any()):
        raise InputError(
            "The table has several recordings or faces, and does not say whose each is. Give it a "
            "column `subject`."
        )


def in_order(names: Iterable[str]) -> list[str]:
    """The distinct ones as people count, 2 before 10, with a name such as control first."""

    def key(name: str) -> tuple[bool, str]:
        counted = re.sub(r"\d+", lambda digits: digits[0].zfill(12), name.casefold())
        return not _USUAL_REFERENCE.match(name), counted

    return sorted(pd.Series(names, dtype=object).unique(), key=key)


def _a_row_a_trial(
    trials: pd.DataFrame, outcome: str, measures: list[str]
) -> tuple[pd.DataFrame, pd.DataFrame]:
    naming = ["subject", "visit", "recording", "checksum", "face", "trial"]
    keys = [name for name in naming if name in trials]
    rows = trials.groupby(keys, sort=False, dropna=False).ngroup().to_numpy()
    columns = pd.Index(measures).get_indexer(trials.measure)
    if pd.Index(rows * len(measures) + columns).has_duplicates:
        raise InputError(
            "The table has the same trial twice. Tell its recordings apart by the columns "
            "`subject` and `recording`."
        )
    _, first = np.unique(rows, return_index=True)
    values = np.full((len(first), len(measures)), np.nan)
    values[rows, columns] = trials[outcome].to_numpy(float, na_value=np.nan)
    return trials.iloc[first].reset_index(drop=True), pd.DataFrame(values, columns=measures)
