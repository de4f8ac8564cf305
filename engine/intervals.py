"""A mean over subjects, with its confidence interval."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import betaincinv, stdtrit

from engine.types import FloatArray

MIN_SUBJECTS = 3
"""The fewest subjects that get an interval. With two, it is nearly always the whole range."""


@dataclass(frozen=True)
class Estimate:
    mean: float
    ci_low: float | None
    ci_high: float | None


def estimate(shares: Sequence[float]) -> Estimate:
    """Return the mean of values from 0 to 1, with a 95% interval that allows for any skew.

    A t interval fails where most people are near 0 and a few far from it, since a small sample
    often has none of the few. Gaffke's (2005) bound allows for one unseen person at the extreme.
    """
    values = np.clip(shares, 0, 1)
    if len(values) < MIN_SUBJECTS:
        return Estimate(float(values.mean()), None, None)
    return Estimate(float(values.mean()), 1 - _upper_bound(1 - values), _upper_bound(values))


def _upper_bound(values: FloatArray) -> float:
    """Return the 97.5% point of the Bayesian bootstrap's mean, with a 1 among the values.

    A beta distribution with its two moments stands in for it, which is exact for zeros and ones.
    """
    padded = np.append(values, 1)
    mean, variance = padded.mean(), padded.var() / (len(padded) + 1)
    if variance < 1e-18:
        return 1.0
    size = mean * (1 - mean) / variance - 1
    return float(betaincinv(size * mean, size * (1 - mean), 0.975))


def margins(deviations: FloatArray, counts: FloatArray) -> FloatArray:
    """Return half the width of each mean's 95% t interval, or NaN for too few or equal values."""
    counts = np.where((counts >= MIN_SUBJECTS) & (deviations > 0), counts, np.nan)
    distinct, index = np.unique(counts, return_inverse=True)
    return stdtrit(distinct - 1, 0.975)[index] * deviations / np.sqrt(counts)
