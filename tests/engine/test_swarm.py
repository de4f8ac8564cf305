import numpy as np
import pytest
from sklearn.utils.estimator_checks import parametrize_with_checks

from engine import GuidedPSO
from engine.archive import pack, unpack
from engine.swarm import FIRST_STEPS

CORNERS = np.array([[0.0, 0], [10, 0], [0, 10]])


def held(frames=20):
    y = np.repeat([0, 1, 2], frames)
    return CORNERS[y] + np.random.default_rng(0).normal(0, 0.3, (len(y), 2)), y


@parametrize_with_checks([GuidedPSO()])
def test_is_a_scikit_learn_estimator(estimator, check):
    check(estimator)


def test_flies_as_the_rule_written_out():
    X, y = held(4)
    swarms = GuidedPSO(random_state=0).fit(X, y)
    targets = swarms.targets_[:, None]
    x = np.tile(swarms.start_, (3, 1, 1))
    v, best, draws, expected = np.zeros_like(x), x.copy(), iter(swarms.draws_), []

    def fitness(positions):
        return np.linalg.norm(positions - targets, axis=2, keepdims=True)

    for frame, guide in enumerate(X):
        for _ in range(1 if frame else FIRST_STEPS):
            r1, r2 = next(draws)
            best = np.where(fitness(x) < fitness(best), x, best)
            v = 0.6 * v + 1.5 * r1 * (best - x) + 1.5 * r2 * (guide - x)
            x = x + v
        expected.append(fitness(x).mean(axis=(1, 2)))

    np.testing.assert_allclose(swarms.distances(X, swarms.launch()), expected, atol=1e-3)


def test_names_held_positions_and_survives_storage():
    X, y = held()
    swarms = GuidedPSO(random_state=0).fit(X, y)
    stored = GuidedPSO.from_arrays(unpack(pack(swarms.to_arrays())))
    assert swarms.score(X, y) == 1
    assert np.mean(swarms.predict(X, swarms.launch()) == y) >= 0.9
    np.testing.assert_array_equal(stored.distances(X), swarms.distances(X))


@pytest.mark.parametrize("option", [{"inertia": 1.0}, {"n_particles": 0}, {"c2": -1}])
def test_options_that_cannot_work_are_refused(option):
    with pytest.raises(ValueError, match=next(iter(option))):
        GuidedPSO(**option).fit(*held())
