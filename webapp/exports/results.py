"""A study's trials, time courses and contrasts, as tables and figures."""

from collections.abc import Iterator
from dataclasses import dataclass

import pandas as pd

from femap.columns import Column
from femap.experiment.apex import APEX_SIZES
from femap.experiment.contrasts import CONTRASTS, Comparison
from femap.experiment.time_courses import TIME_COURSES
from femap.experiment.trials import TRIALS
from femap.plotting import style
from webapp.exports.packing import File
from webapp.exports.tables import ExportedTable
from webapp.results.findings import Findings

_SPLIT = Column("by", "text", "condition, or group or visit where conditions are split by that.")


@dataclass(frozen=True)
class Tested:
    """A comparison that was run, which methods.txt describes."""

    comparison: Comparison
    contrasts: pd.DataFrame


def tests_of(findings: Findings) -> dict[str, Tested]:
    """By what is compared."""
    comparisons = {by: findings.comparison(by) for by in findings.comparable}
    return {by: Tested(each, each.contrasts()) for by, each in comparisons.items()}


def trial_tables(findings: Findings, tests: dict[str, Tested]) -> dict[str, ExportedTable]:
    further = [_further_column(findings.about[name]) for name in findings.further_columns]
    courses = (
        findings.time_courses(by, findings.measures).assign(by=by) for by in _splits(findings)
    )
    return {
        "trials": ExportedTable([*TRIALS, *further], findings.trial_tables()),
        "time_courses": ExportedTable([_SPLIT, *TIME_COURSES], courses),
        "contrasts": ExportedTable(CONTRASTS, [test.contrasts for test in tests.values()]),
        "apex_sizes": ExportedTable(APEX_SIZES, [findings.apex_sizes]),
    }


def trial_figures(findings: Findings) -> Iterator[File]:
    """Of the measure that the page shows first."""
    for by in _splits(findings):
        for kind in ("time-course", "contrast"):
            if drawing := findings.drawing(kind, by, findings.measures_for(by)[0]):
                yield from figure_files(f"{kind}-by-{by}", drawing)


def figure_files(name: str, drawing: style.Drawing) -> Iterator[File]:
    def later(extension: str) -> Iterator[bytes]:
        yield style.render(*drawing, extension)

    return ((f"figures/{name}.{extension}", later(extension)) for extension in ("svg", "png"))


def _splits(findings: Findings) -> list[str]:
    return list(dict.fromkeys(["condition", *findings.comparable])) if findings.with_trials else []


def _further_column(values: pd.Series) -> Column:
    name, meaning = str(values.name), "A further column of the marker tables."
    if not pd.api.types.is_numeric_dtype(values):
        return Column(name, "text", meaning)
    is_whole = ((known := values.dropna()) % 1 == 0).all() and (known.abs() < 2**53).all()
    return Column(name, "integer" if is_whole else "number", meaning, decimals=6)
