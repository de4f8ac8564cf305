import numpy as np
import pytest
from scipy.stats import bootstrap

from engine.analysis.bootstrap import Estimate, estimate


def test_the_interval_is_scipys():
    values = np.random.default_rng(1).gamma(2, size=40)
    expected = bootstrap([values], np.mean, method="percentile", rng=0).confidence_interval
    found = estimate(list(values))
    assert (found.low, found.high) == pytest.approx(expected, abs=0.05)
    assert estimate(list(values[::-1])) == found


def test_two_subjects_give_no_interval():
    assert estimate([1.0, 3.0]) == Estimate(2.0, None, None)
