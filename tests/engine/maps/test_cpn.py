import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.utils.estimator_checks import parametrize_with_checks

from engine import CPN


def representatives(categories, features, seed=0):
    rng = np.random.default_rng(seed)
    y = np.repeat(np.arange(categories), 5)
    return rng.normal(size=(categories, features))[y] + 0.1 * rng.normal(size=(len(y), features)), y


@parametrize_with_checks(
    [CPN(shape=(6, 6), n_steps=2000, radius=2)],
    expected_failed_checks=lambda _: {
        "check_sample_weight_equivalence_on_dense_data": "repeating rows changes the random draws"
    },
)
def test_is_a_scikit_learn_estimator(estimator, check):
    check(estimator)


@settings(max_examples=10, deadline=None, derandomize=True)
@given(st.integers(2, 30), st.integers(0, 999))
def test_every_class_is_on_the_map_and_recognised(categories, seed):
    X, y = representatives(categories, 160, seed)
    # As when most categories share one label and the labels are drawn evenly.
    weights = np.where(y < categories // 3, 1, 0.1)
    cpn = CPN(random_state=seed).fit(X, y, sample_weight=weights)
    assert set(cpn.grossberg_.argmax(axis=1)) == set(y)
    np.testing.assert_array_equal(cpn.predict(X), y)
    np.testing.assert_allclose(cpn.grossberg_.sum(axis=1), 1)
    np.testing.assert_allclose(cpn.weights_, cpn.mixture_ @ X, atol=1e-12)


def test_grossberg_weights_move_as_the_input_weights_do():
    y = np.arange(12) % 3
    cpn = CPN(random_state=0).fit(np.eye(3)[y], np.array(["a", "b", "c"])[y])
    np.testing.assert_allclose(cpn.grossberg_, cpn.weights_, atol=1e-12)
    assert cpn.predict([[0.1, 0.9, 0]]).tolist() == ["b"]


def test_neighbours_are_alike_across_the_edges_too():
    grid = CPN(random_state=0).fit(*representatives(8, 50)).weights_.reshape(30, 30, -1)
    for sheet in grid, grid.swapaxes(0, 1):
        assert np.linalg.norm(sheet[0] - sheet[-1]) < np.linalg.norm(sheet[0] - sheet[15]) / 2


def test_the_seed_decides_the_map():
    X, y = representatives(4, 30)
    first, again, other = (CPN(random_state=seed).fit(X, y).weights_ for seed in (1, 1, 2))
    np.testing.assert_array_equal(first, again)
    assert not np.allclose(first, other)


def test_sample_weight_sets_a_class_share_of_the_map():
    X, y = representatives(3, 30)
    seldom, often = (
        CPN(random_state=0).fit(X, y, np.array([weight, 1, 0])[y]).grossberg_.sum(axis=0)
        for weight in (0.2, 5)
    )
    assert 0 < seldom[0] < seldom[1]
    assert often[0] > often[1] > 0
    assert seldom[2] == often[2] == 0


def test_identical_samples_fill_the_map():
    cpn = CPN(random_state=0).fit(np.ones((5, 8)), [0] * 5)
    np.testing.assert_allclose(cpn.weights_, np.ones((900, 8)))


@pytest.mark.parametrize("weights", [[0, 0], [1, -1], [1], [1, np.nan]])
def test_bad_sample_weights_are_named(weights):
    with pytest.raises(ValueError, match="sample_weight"):
        CPN().fit([[0], [1]], [0, 1], sample_weight=weights)


@pytest.mark.parametrize(("name", "value"), [("shape", 30), ("shape", (0, 3)), ("radius", 0)])
def test_a_bad_option_is_named(name, value):
    with pytest.raises(ValueError, match=name):
        CPN(**{name: value}).fit([[0], [1]], [0, 1])
