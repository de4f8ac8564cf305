import numpy as np
import pytest
from scipy.stats import ttest_1samp

from engine.intervals import Estimate, estimate


def test_the_interval_is_scipys():
    values = [0.41, 0.55, 0.48, 0.62]
    found = estimate(values)
    assert (found.ci_low, found.ci_high) == pytest.approx(
        ttest_1samp(values, 0).confidence_interval()
    )


@pytest.mark.parametrize("subjects", [3, 5])
@pytest.mark.parametrize(
    ("a", "b", "least"),
    # Shares near 0 and 1 are skewed, which the manual gives as the intervals' limit.
    [(10, 10, 0.93), (3, 7, 0.93), (2, 38, 0.91), (38, 2, 0.91), (0.5, 9.5, 0.82)],
)
def test_the_interval_covers_the_true_share(subjects, a, b, least):
    studies = np.random.default_rng(0).beta(a, b, (3000, subjects))
    low, high = np.array([(found.ci_low, found.ci_high) for found in map(estimate, studies)]).T
    assert least < np.mean((low <= a / (a + b)) & (a / (a + b) <= high)) < 0.97
    assert 0 <= low.min() < high.max() <= 1


def test_two_subjects_or_equal_ones_give_no_interval():
    assert estimate([0.25, 0.75]) == Estimate(0.5, None, None)
    assert estimate([0.0, 0.0, 0.0]) == Estimate(0.0, None, None)
