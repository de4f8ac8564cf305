"""SciPy's t tests for many measures at once, and Holm's correction."""

import warnings
from typing import Any

import numpy as np
from scipy import stats

from engine.types import FloatArray

FIELDS = (
    *("n", "n_reference", "mean", "mean_reference", "difference", "ci_low", "ci_high"),
    *("effect_size", "t", "df", "p"),
)
_EQUAL = 1e-9


def t_tests(values: FloatArray, reference: FloatArray, paired: bool) -> dict[str, FloatArray]:
    """`FIELDS` for each column of two (observations, measures) arrays, without their NaN.

    Paired, the effect size is Cohen's dz. Otherwise the test is Welch's, and the effect size is
    Cohen's d. Fewer than two observations, or equal ones, give a difference and no test.
    """
    known = np.isfinite(np.vstack([values, reference]))
    if paired:
        known = np.tile(np.isfinite(values - reference), (2, 1))
    alike: dict[bytes, list[int]] = {}
    for column, rows in enumerate(known.T):
        alike.setdefault(rows.tobytes(), []).append(column)
    found = {field: np.full(values.shape[1], np.nan) for field in FIELDS}
    for columns in alike.values():  # SciPy is many times faster on arrays without gaps
        own, others = np.split(known[:, columns[0]], [len(values)])
        tested = _t_test(values[own][:, columns], reference[others][:, columns], paired)
        for field, each in tested.items():
            found[field][columns] = each
    return found


def _t_test(a: FloatArray, b: FloatArray, paired: bool) -> dict[str, Any]:
    found: dict[str, Any] = {"n": len(a), "n_reference": len(b)}
    if not (len(a) and len(b)):
        return found
    difference = a.mean(axis=0) - b.mean(axis=0)
    found |= {"mean": a.mean(axis=0), "mean_reference": b.mean(axis=0), "difference": difference}
    if min(len(a), len(b)) < 2:
        return found
    if paired:
        spread = (a - b).std(axis=0, ddof=1)
    else:
        spread = np.sqrt((len(a) * a.var(axis=0) + len(b) * b.var(axis=0)) / (len(a) + len(b) - 2))
    with warnings.catch_warnings(action="ignore", category=RuntimeWarning):  # of equal values
        test = stats.ttest_rel(a, b) if paired else stats.ttest_ind(a, b, equal_var=False)
        low, high = test.confidence_interval()
        tested = {"ci_low": low, "ci_high": high, "effect_size": difference / spread}
    tested |= {"t": test.statistic, "df": test.df, "p": test.pvalue}
    return found | {name: np.where(spread > _EQUAL, x, np.nan) for name, x in tested.items()}


def holm(p: FloatArray) -> FloatArray:
    """Holm's adjusted p values. NaN is no test, and stays."""
    tests = int(np.isfinite(p).sum())
    order, adjusted = np.argsort(p)[:tests], np.full(len(p), np.nan)
    adjusted[order] = np.maximum.accumulate(p[order] * np.arange(tests, 0, -1)).clip(max=1)
    return adjusted
