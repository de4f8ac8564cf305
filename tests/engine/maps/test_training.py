import tracemalloc

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from engine.maps.kernel import Lattice
from engine.maps.training import (
    find_winners,
    make_schedule,
    mix,
    nearest_units,
    random_weights,
    train,
)

LINE = Lattice(1, 5, wraps=False)
TORUS = Lattice(30, 30, wraps=True)


def train_literally(X, start, lattice, draws, first_radius):
    """The paper's rule, step by step, sharing no code with the kernel."""
    weights = start.astype(float)
    rows, columns = np.divmod(np.arange(len(weights)), lattice.columns)
    winners = []
    for step, draw in enumerate(draws):
        halves = 2 * step / len(draws)
        rate = 0.5 - 0.48 * halves if halves < 1 else 0.02 * (2 - halves)
        radius = max(first_radius - (first_radius - 1) * halves, 1)
        distances = ((weights - X[draw]) ** 2).sum(axis=1)
        winner = np.flatnonzero(distances <= distances.min() * (1 + 1e-10))[0]  # first of a tie
        down, across = abs(rows - rows[winner]), abs(columns - columns[winner])
        if lattice.wraps:
            down = np.minimum(down, lattice.rows - down)
            across = np.minimum(across, lattice.columns - across)
        rates = np.where(np.maximum(down, across) <= radius, rate / 2, 0)
        rates[winner] = rate
        weights += rates[:, None] * (X[draw] - weights)
        winners.append(winner)
    return winners, weights


def problem(shape, lattice, steps, seed=0):
    rng = np.random.default_rng(seed)
    X = rng.random((7, shape[1]))[rng.integers(7, size=shape[0])] + 0.3 * rng.random(shape)
    start = random_weights(X, lattice.rows * lattice.columns, rng)
    return X, start, rng.integers(len(X), size=steps)


@pytest.mark.parametrize("shape", [(40, 50), (60, 12)], ids=["few samples", "few features"])
@pytest.mark.parametrize(
    ("lattice", "radius"),
    [(LINE, 1), (TORUS, 14), (Lattice(4, 7, wraps=True), 3)],
    ids=["line", "torus", "torus narrower than the neighbourhood"],
)
def test_same_winners_and_weights_as_the_literal_rule(shape, lattice, radius):
    X, start, draws = problem(shape, lattice, steps=3000)
    schedule = make_schedule(draws, radius)
    winners, weights = train_literally(X, start, lattice, draws, radius)

    assert find_winners(X, start, lattice, schedule).tolist() == winners
    np.testing.assert_allclose(
        mix(train(X, start, lattice, schedule), X), weights, rtol=0, atol=1e-12
    )


@settings(max_examples=30, deadline=None, derandomize=True)
@given(st.integers(8, 30), st.integers(2, 40), st.integers(0, 999), st.sampled_from([0, 1e6]))
def test_same_winners_at_any_size_and_far_from_the_origin(samples, features, seed, offset):
    X, start, draws = problem((samples, features), LINE, steps=200, seed=seed)
    winners, _ = train_literally(X, start, LINE, draws, 1)
    found = find_winners(X + offset, start + offset, LINE, make_schedule(draws, 1))
    assert found.tolist() == winners


def test_a_unit_that_never_moved_copies_the_nearest_trained_one():
    X = np.array([[0.0], [1.0]])
    start = np.array([[0.0], [1.0], [50.0], [60.0], [70.0]])
    mixture = train(X, start, LINE, make_schedule(np.array([0, 1, 0, 1]), 1))
    np.testing.assert_array_equal(mixture[3:], mixture[[2, 2]])
    np.testing.assert_allclose(mixture.sum(axis=1), 1)


def test_inputs_larger_than_a_block_give_the_same_results():
    X, start, draws = problem((150, 8000), LINE, steps=300)
    winners, weights = train_literally(X, start, LINE, draws, 1)
    assert find_winners(X, start, LINE, make_schedule(draws, 1)).tolist() == winners
    nearest = [((weights - row) ** 2).sum(axis=1).argmin() for row in X]
    assert nearest_units(X, weights).tolist() == nearest
    np.testing.assert_allclose(mix(np.full((1, 150), 1 / 150), X)[0], X.mean(axis=0))


def test_many_wide_inputs_are_neither_converted_whole_nor_tabled():
    X = np.random.default_rng(0).integers(256, size=(5000, 5000), dtype=np.uint8)
    schedule = make_schedule(np.arange(len(X)), 1)
    find_winners(X[:2, :1].copy(), X[:5, :1], LINE, make_schedule(np.arange(2), 1))  # compiles
    tracemalloc.start()
    nearest_units(X, mix(train(X, X[:5], LINE, schedule), X))
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < X.nbytes
