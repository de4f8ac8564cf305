import numpy as np
import pytest
from scipy.stats import binomtest

from engine.intervals import Estimate, estimate


def test_zeros_and_ones_get_the_exact_binomial_interval():
    found = estimate([1, 0, 0, 1, 0, 0, 0])
    assert (found.ci_low, found.ci_high) == pytest.approx(binomtest(2, 7).proportion_ci())


@pytest.mark.parametrize("subjects", [3, 5, 30])
@pytest.mark.parametrize(("a", "b"), [(10, 10), (3, 7), (38, 2), (0.5, 9.5), (0.05, 0.95)])
def test_the_interval_covers_the_true_share_however_skewed(subjects, a, b):
    studies = np.random.default_rng(0).beta(a, b, (1000, subjects))
    low, high = np.array([(found.ci_low, found.ci_high) for found in map(estimate, studies)]).T
    assert np.mean((low <= a / (a + b)) & (a / (a + b) <= high)) >= 0.95
    assert 0 <= low.min() < high.max() <= 1
    assert subjects < 30 or np.mean(high - low) < 0.2


def test_two_subjects_give_no_interval_and_equal_ones_no_certainty():
    assert estimate([0.25, 0.75]) == Estimate(0.5, None, None)
    assert estimate([0.0, 0.0, 0.0]) == Estimate(0.0, 0.0, pytest.approx(1 - 0.025 ** (1 / 3)))
