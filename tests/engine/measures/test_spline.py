import numpy as np
from scipy.interpolate import RBFInterpolator

from engine.measures.features import spline_weights


def test_the_spline_is_scipys():
    knots, places = np.split(np.random.default_rng(0).uniform(0, 100, (50, 2)), [20])
    expected = RBFInterpolator(knots, np.eye(20), smoothing=10)(np.vstack([places, knots]))
    assert np.allclose(spline_weights(knots, np.vstack([places, knots]), 10), expected, atol=1e-8)
