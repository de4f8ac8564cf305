from dataclasses import replace

import numpy as np
import pytest

from engine.model import Analyser, with_faint_episodes
from engine.predictions import METHODS

TICKS = 200
SMILE = slice(90, 110)


@pytest.fixture(scope="module")
def model(learnt):
    return learnt[1]


@pytest.fixture
def at_rest(model, drawn_visit):
    """Predictions that are neutral throughout, with noise, a rise of a smile and maybe a drift."""
    one = Analyser(model).feed(drawn_visit["neutral"].take([0])).take([0] * TICKS)

    def build(height, noise=0.002, drift=0.0):
        values = np.random.default_rng(0).normal(0.02, noise, (TICKS, len(model.labels)))
        smile = values[:, model.labels.index("happiness")]
        smile[SMILE] += height * np.hanning(20)
        smile += np.linspace(0, drift, TICKS)
        return replace(one, ticks=np.arange(TICKS), intensities=values.astype(np.float32))

    return build


def smiling(found, model, method="femap"):
    return np.flatnonzero(found.labels(method) == model.labels.index("happiness"))


def test_a_faint_rise_takes_its_label_in_every_column(model, at_rest):
    found = with_faint_episodes(at_rest(0.25), model)
    ticks = smiling(found, model)
    assert SMILE.start <= ticks[0] < 97 < 102 < ticks[-1] < SMILE.stop
    assert all(np.array_equal(smiling(found, model, method), ticks) for method in METHODS)
    assert np.array_equal(model.femap.scores(found.cells).argmax(axis=1), found.labels("femap"))
    assert found.scores.sum(axis=2) == pytest.approx(1, abs=1e-5)


@pytest.mark.parametrize(
    "shape", [{"height": 0.04}, {"height": 0.25, "noise": 0.08}, {"height": 0, "drift": 0.3}]
)
def test_a_trace_a_rise_within_the_noise_and_a_slow_drift_stay_neutral(model, at_rest, shape):
    found = with_faint_episodes(at_rest(**shape), model)
    assert set(found.labels("femap")) == {model.labels.index("neutral")}


def test_a_rise_behind_a_hand_stays_neutral(model, at_rest):
    found = at_rest(0.25)
    found.obscured[SMILE] = True
    assert not len(smiling(with_faint_episodes(found, model), model))
