"""t tests for many measures at once, and Holm's correction.

They are those of `scipy.stats`, which would add 50 MB to every process that serves Results.
"""

from typing import Any

import numpy as np
from scipy.special import stdtr, stdtrit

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
    for columns in alike.values():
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
    with np.errstate(divide="ignore", invalid="ignore"):  # of equal values
        spread, error, df = _paired(a, b) if paired else _welch(a, b)
        t, margin = difference / error, stdtrit(df, 0.975) * error
        tested = {"t": t, "df": df, "p": 2 * stdtr(df, -abs(t)), "effect_size": difference / spread}
    tested |= {"ci_low": difference - margin, "ci_high": difference + margin}
    return found | {name: np.where(spread > _EQUAL, x, np.nan) for name, x in tested.items()}


def _paired(a: FloatArray, b: FloatArray) -> tuple[FloatArray, FloatArray, FloatArray]:
    """The effect size's standard deviation, the standard error and the degrees of freedom."""
    spread = (a - b).std(axis=0, ddof=1)
    return spread, spread / np.sqrt(len(a)), np.array(len(a) - 1.0)


def _welch(a: FloatArray, b: FloatArray) -> tuple[FloatArray, FloatArray, FloatArray]:
    """As `_paired`, for two groups whose variances may differ."""
    n, m = len(a), len(b)
    spread = np.sqrt((n * a.var(axis=0) + m * b.var(axis=0)) / (n + m - 2))
    of_a, of_b = a.var(axis=0, ddof=1) / n, b.var(axis=0, ddof=1) / m
    df = (of_a + of_b) ** 2 / (of_a**2 / (n - 1) + of_b**2 / (m - 1))
    return spread, np.sqrt(of_a + of_b), df


def holm(p: FloatArray) -> FloatArray:
    """Holm's adjusted p values. NaN is no test, and stays."""
    tests = int(np.isfinite(p).sum())
    order, adjusted = np.argsort(p)[:tests], np.full(len(p), np.nan)
    adjusted[order] = np.maximum.accumulate(p[order] * np.arange(tests, 0, -1)).clip(max=1)
    return adjusted
