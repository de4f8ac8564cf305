"""A mean over subjects, with how sure it is."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

RESAMPLES = 2000
FEWEST = 3
"""Resampling two subjects only gives back the two of them."""


@dataclass(frozen=True)
class Estimate:
    mean: float
    low: float | None
    high: float | None


def estimate(values: Sequence[float]) -> Estimate:
    """With a 95% percentile bootstrap interval. The same values always give the same one."""
    ordered = np.sort(values)
    if len(ordered) < FEWEST:
        return Estimate(float(ordered.mean()), None, None)
    means = np.random.default_rng(0).choice(ordered, (RESAMPLES, len(ordered))).mean(axis=1)
    low, high = np.quantile(means, [0.025, 0.975]).tolist()
    return Estimate(float(ordered.mean()), low, high)
