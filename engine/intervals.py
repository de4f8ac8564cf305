"""A mean over subjects, with its confidence interval."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import stdtrit

from engine.types import FloatArray

MIN_SUBJECTS = 3
"""With two subjects, an interval is nearly always the whole range."""


@dataclass(frozen=True)
class Estimate:
    mean: float
    ci_low: float | None
    ci_high: float | None


def estimate(values: Sequence[float], limits: tuple[float, float] = (0, 1)) -> Estimate:
    """The mean with its 95% t interval, cut at the `limits` that no true mean can pass.

    Equal values, such as shares that are all 0, get none: no width would claim certainty.
    """
    mean, count = float(np.mean(values)), len(values)
    if count < MIN_SUBJECTS or np.ptp(values) < 1e-9:
        return Estimate(mean, None, None)
    margin = margins(np.asarray(np.std(values, ddof=1)), np.array(count))
    ci_low, ci_high = np.clip([mean - margin, mean + margin], *limits).tolist()
    return Estimate(mean, ci_low, ci_high)


def margins(deviations: FloatArray, counts: FloatArray) -> FloatArray:
    """Half the width of each mean's 95% t interval; NaN for too few values, or equal ones."""
    counts = np.where((counts >= MIN_SUBJECTS) & (deviations > 0), counts, np.nan)
    distinct, index = np.unique(counts, return_inverse=True)
    return stdtrit(distinct - 1, 0.975)[index] * deviations / np.sqrt(counts)
