import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays
from sklearn.utils.estimator_checks import parametrize_with_checks

from engine import SOM
from engine.maps.som import neighbour_correlations, weakest_link, widest_gap

INITS = ["random", "sample"]


@parametrize_with_checks([SOM(n_units=3, n_steps=2000)])
def test_is_a_scikit_learn_estimator(estimator, check):
    check(estimator)


@pytest.mark.parametrize("init", INITS)
def test_the_line_unfolds_along_the_data(init):
    X = np.linspace([0, 0], [1, 2], 100)
    som = SOM(init=init, random_state=0).fit(X)
    assert abs(np.sign(np.diff(som.weights_[:, 0])).sum()) == 4
    assert som.counts_.min() >= 10


@pytest.mark.parametrize("init", INITS)
def test_the_seed_decides_the_result(init):
    X = np.random.default_rng(0).random((50, 8))
    first, again, other = (SOM(5, 2000, init, seed).fit(X).weights_ for seed in (1, 1, 2))
    np.testing.assert_array_equal(first, again)
    assert not np.allclose(first, other)


@pytest.mark.parametrize("dtype", [np.uint8, np.float32, np.int64])
@pytest.mark.parametrize("shape", [(20, 30), (30, 20)])
def test_the_input_type_does_not_change_the_result(dtype, shape):
    X = np.random.default_rng(0).integers(256, size=shape).astype(float)
    som = SOM(n_steps=2000, random_state=0)
    expected = som.fit(X).weights_
    np.testing.assert_allclose(som.fit(X.astype(dtype)).weights_, expected)


@pytest.mark.parametrize("init", INITS)
def test_one_sample_becomes_every_unit(init):
    som = SOM(init=init, random_state=0).fit([[0.2, 0.9, 0.4]])
    np.testing.assert_allclose(som.weights_, [[0.2, 0.9, 0.4]] * 5)


@settings(max_examples=60, deadline=None, derandomize=True)
@given(
    arrays(float, array_shapes(min_dims=2, max_dims=2, max_side=9), elements=st.integers(-2, 2)),
    st.sampled_from(INITS),
    st.sampled_from([1, 7, 500]),
)
def test_every_unit_is_a_mixture_of_the_samples(X, init, steps):
    som = SOM(n_steps=steps, init=init, random_state=0).fit(X)
    assert som.mixture_.min() >= 0
    np.testing.assert_allclose(som.mixture_.sum(axis=1), 1)
    np.testing.assert_allclose(som.weights_, som.mixture_ @ X, atol=1e-12)
    distances = np.linalg.norm(X[:, None] - som.weights_, axis=2)
    np.testing.assert_allclose(distances[range(len(X)), som.labels_], distances.min(1), atol=1e-6)
    assert som.counts_.tolist() == [np.sum(som.labels_ == unit) for unit in range(5)]


@pytest.mark.parametrize(("name", "value"), [("n_units", 0), ("n_steps", 0), ("init", "pca")])
def test_a_bad_option_is_named(name, value):
    with pytest.raises(ValueError, match=name):
        SOM(**{name: value}).fit([[0.0], [1.0]])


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
