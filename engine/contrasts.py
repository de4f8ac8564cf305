"""t tests between two levels that share all, some or none of their subjects.

The results equal those of `scipy.stats` where it has the test. It is not imported, since it would
add 50 MB to a process that serves pages.
"""

from typing import NamedTuple

import numpy as np
from scipy.special import stdtr, stdtrit

from engine.runs import runs_of
from engine.types import FloatArray

PERMUTATIONS = 2000


class Cluster(NamedTuple):
    """Neighbouring moments at which two levels differ in the same direction."""

    start: int
    end: int
    p: float


def t_tests(a: FloatArray, b: FloatArray) -> dict[str, FloatArray]:
    """Test each column of two (subjects, measures) arrays, with NaN where a subject has no value.

    It is Derrick, Toher and White's (2017) test for partially overlapping samples, which is the
    paired t test if everyone has both values and Welch's if nobody has. The effect size is Cohen's
    dz in the first case, and otherwise Cohen's d. Too few values, or equal ones, give no test.
    """
    found = {name: each[0] for name, each in _statistics(a, b, np.zeros((1, len(a)))).items()}
    margin = stdtrit(found["df"], 0.975) * found.pop("error")
    return found | {
        "ci_low": found["difference"] - margin,
        "ci_high": found["difference"] + margin,
        "p": 2 * stdtr(found["df"], -abs(found["t"])),
    }


def _statistics(a: FloatArray, b: FloatArray, swaps: FloatArray) -> dict[str, FloatArray]:
    """Return the t test's statistics by name, each of shape (arrangements, measures).

    `swaps`, shape (arrangements, subjects), is 1 where a subject's levels are swapped.
    """
    has_a, has_b = np.isfinite(a), np.isfinite(b)
    centre = np.nansum([a, b], axis=(0, 1)) / (has_a.sum(0) + has_b.sum(0)).clip(1)
    a, b, both = np.nan_to_num(a - centre), np.nan_to_num(b - centre), has_a & has_b

    def totals(own: FloatArray, other: FloatArray) -> FloatArray:
        moved = swaps @ (other - own)
        return np.array([own.sum(axis=0) + moved, other.sum(axis=0) - moved])

    n, pairs = totals(1.0 * has_a, 1.0 * has_b), both.sum(axis=0)
    is_paired = (n == pairs).all(axis=0)
    with np.errstate(divide="ignore", invalid="ignore"):
        means = totals(a, b) / n
        scatter = (totals(a * a, b * b) - n * means**2).clip(0)
        of_means = scatter / (n - 1) / n
        pair_means = totals(a * both, b * both) / pairs
        pair_scatter = totals(a * a * both, b * b * both) - pairs * pair_means**2
        r = ((a * b).sum(axis=0) - pairs * pair_means.prod(0)) / np.sqrt(pair_scatter.prod(0))
        r = np.where(np.isfinite(r) & (is_paired | (pairs > 2)), r.clip(-1, 1), 0)
        variance = of_means.sum(0) - 2 * r * pairs * np.sqrt((of_means / n).prod(0))
        is_tested = (n > 1).all(axis=0) & (variance > 1e-12 * of_means.sum(0) + 1e-18)
        error = np.sqrt(np.where(is_tested, variance, np.nan))
        welch = of_means.sum(0) ** 2 / (of_means**2 / (n - 1)).sum(0)
        df = pairs - 1 + (welch - pairs + 1) * (1 - 2 * pairs / n.sum(0))
        pooled = np.sqrt(scatter.sum(0) / (n.sum(0) - 2)) + 0 * error
        difference = means[0] - means[1]
        return {
            "n": n[0],
            "n_reference": n[1],
            "n_both": pairs + 0 * n[0],
            "mean": means[0] + centre,
            "mean_reference": means[1] + centre,
            "difference": difference,
            "error": error,
            "t": difference / error,
            "effect_size": difference / np.where(is_paired, error * np.sqrt(pairs), pooled),
            "df": np.where(is_tested, df, np.nan),
        }


def clusters(a: FloatArray, b: FloatArray, seed: int = 0) -> list[Cluster]:
    """Run Maris and Oostenveld's (2007) permutation test on two (subjects, moments) arrays.

    A cluster's mass is the sum of its |t|, each significant at 5%. Its p is the share of
    rearrangements with a cluster as heavy anywhere, so it is corrected over time. Levels are
    swapped within the subjects who have both, and shuffled among the others.
    """
    random = np.random.default_rng(seed)
    in_a, in_b = np.isfinite(a).sum(axis=1) > 0, np.isfinite(b).sum(axis=1) > 0
    swaps, single = random.integers(0, 2, (PERMUTATIONS, len(a))), in_a != in_b
    levels = np.tile(in_a[single], (PERMUTATIONS, 1))
    swaps[:, single] = random.permuted(levels, axis=1) != levels
    swaps[0] = 0
    batches = np.array_split(1.0 * swaps, 4)  # to spare memory
    t = np.nan_to_num(np.vstack([_statistics(a, b, batch)["t"] for batch in batches]))
    subjects = (np.isfinite(a) | np.isfinite(b)).sum(axis=0)
    signs = np.sign(t) * (abs(t) > stdtrit((subjects - 1 - single.any()).clip(1), 0.975))
    mass = abs(t * signs)
    for moment in range(1, t.shape[1]):
        mass[:, moment] += mass[:, moment - 1] * (signs[:, moment] * signs[:, moment - 1] > 0)
    heaviest = mass.max(axis=1, initial=0) * (1 + 1e-9)
    runs = (run for sign in (1, -1) for run in runs_of(np.flatnonzero(signs[0] == sign)))
    return [Cluster(s, e, float(np.mean(heaviest >= mass[0, e - 1]))) for s, e in sorted(runs)]


def holm(p: FloatArray) -> FloatArray:
    """Return Holm's adjusted p values. A NaN does not count as a test, and stays NaN."""
    tests = int(np.isfinite(p).sum())
    order, adjusted = np.argsort(p)[:tests], np.full(len(p), np.nan)
    adjusted[order] = np.maximum.accumulate(p[order] * np.arange(tests, 0, -1)).clip(max=1)
    return adjusted
