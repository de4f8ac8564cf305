"""A study's trials, time courses and tests, as tables and figures."""

from collections.abc import Iterator

import pandas as pd

from engine.errors import InputError
from femap.columns import Column, table
from femap.experiment import (
    APEX_SIZES,
    CONTRASTS,
    EFFECTS,
    TIME_CONTRASTS,
    TIME_COURSES,
    TRIALS,
)
from femap.plotting import style
from webapp.exports.packing import File
from webapp.exports.tables import ExportedTable
from webapp.results.study import StudyResults

_SPLIT = Column("by", "text", "condition, or group or visit where conditions are split by that.")


class StudyTests:
    """The statistical tests of an export, which methods.txt describes.

    Without an analysis plan, every measure is tested.

    Attributes:
        contrasts, exploration, clusters: by what is compared.
        problem: why the formula could not be fitted.
    """

    def __init__(self, results: StudyResults) -> None:
        self.contrasts, self.exploration, self.clusters, self.comparisons = {}, {}, {}, {}
        self.effects, self.problem = table(EFFECTS, []), ""
        report, plan = results.report, results.plan
        for by in report.comparable if results.with_trials else ():
            planned, explored = report.contrasts(by)
            self.contrasts[by] = planned if plan.tested else explored
            self.exploration[by] = explored.assign(p_holm=None)[: None if plan.tested else 0]
            measures = report.planned(by) or report.measures_for(by)[:1]
            self.comparisons[by] = report.comparison(by, measures)
            self.clusters[by] = report.time_contrasts(by, report.courses(by, measures))
        if plan.formula and results.with_trials:
            try:
                tested = [name for name in report.measures if name in plan.tested]
                self.effects = report.effects(tested if plan.tested else report.measures)
            except InputError as error:
                self.problem = f"effects.csv is empty. {error}"


def trial_tables(results: StudyResults, tests: StudyTests) -> dict[str, ExportedTable]:
    report = results.report
    further = [_further_column(report.trials.about[name]) for name in report.trials.further_columns]
    courses = (
        report.courses(by, report.measures).to_data_frame().assign(by=by) for by in _splits(results)
    )
    return {
        "trials": ExportedTable([*TRIALS, *further], results.trial_tables()),
        "time_courses": ExportedTable([_SPLIT, *TIME_COURSES], courses),
        "contrasts": ExportedTable(CONTRASTS, tests.contrasts.values()),
        "exploration": ExportedTable(CONTRASTS, tests.exploration.values()),
        "time_contrasts": ExportedTable(TIME_CONTRASTS, tests.clusters.values()),
        "effects": ExportedTable(EFFECTS, [tests.effects]),
        "apex_sizes": ExportedTable(APEX_SIZES, [report.apex_sizes]),
    }


def trial_figures(results: StudyResults) -> Iterator[File]:
    """Yield the time-course and contrast figures of the measure that the page shows first."""
    for by in _splits(results):
        for kind in ("time-course", "contrast"):
            if drawing := results.report.drawing(kind, by, results.report.measures_for(by)[0]):
                yield from figure_files(f"figures/{kind}-by-{by}", drawing)


def figure_files(name: str, drawing: style.Drawing) -> Iterator[File]:
    def later(extension: str) -> Iterator[bytes]:
        yield style.render(*drawing, extension)

    return ((f"{name}.{extension}", later(extension)) for extension in ("svg", "png"))


def _splits(results: StudyResults) -> list[str]:
    return (
        list(dict.fromkeys(["condition", *results.report.comparable]))
        if results.with_trials
        else []
    )


def _further_column(values: pd.Series) -> Column:
    name, meaning = str(values.name), "A further column of the marker tables."
    if not pd.api.types.is_numeric_dtype(values):
        return Column(name, "text", meaning)
    is_whole = ((known := values.dropna()) % 1 == 0).all() and (known.abs() < 2**53).all()
    return Column(name, "integer" if is_whole else "number", meaning, decimals=6)
