import numpy as np
import pytest

from engine.maps.cuts import neighbour_correlations, weakest_link, widest_gap

# The pattern reverses after unit 1, and the brightness jumps after unit 3.
WEIGHTS = np.array([[0, 1, 2], [0, 1, 3], [2, 1, 0], [3, 1, 0], [13, 11, 10]], dtype=float)


def test_correlations_are_pearsons():
    np.testing.assert_allclose(neighbour_correlations(WEIGHTS), np.corrcoef(WEIGHTS).diagonal(1))


def test_flat_units_give_no_nan():
    weights = np.array([[0.1, 0.1, 0.1], [0, 0, 0], [1, 2, 3]])
    assert neighbour_correlations(weights).tolist() == [1, 0]


def test_one_cut_follows_the_pattern_and_the_other_the_distance():
    assert (weakest_link(WEIGHTS), widest_gap(WEIGHTS)) == (1, 3)


@pytest.mark.parametrize("cut", [weakest_link, widest_gap])
def test_a_cut_leaves_samples_on_both_sides_if_it_can(cut):
    assert cut(WEIGHTS, np.array([0, 0, 4, 4, 0])) == 2
    assert cut(WEIGHTS, np.array([0, 0, 8, 0, 0])) == cut(WEIGHTS)
