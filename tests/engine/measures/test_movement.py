import numpy as np
import pytest

from engine.measures.movement import blinking, speaking


@pytest.mark.parametrize("rate", [10, 30, 120])
def test_a_blink_is_brief_at_any_rate(rate):
    seconds = np.arange(6 * rate) / rate
    blink, asleep = (seconds >= 1) & (seconds < 1.2), (seconds >= 3) & (seconds < 5)
    assert (blinking(seconds, np.where(blink | asleep, 0.1, 0.4)) == blink).all()


@pytest.mark.parametrize("rate", [10, 30, 120])
def test_lips_that_keep_moving_speak_and_lips_that_open_once_do_not(rate):
    seconds = np.arange(8 * rate) / rate
    syllables = 0.02 * np.sin(20 * seconds) * (seconds > 5)
    found = speaking(seconds, np.interp(seconds, [2, 2.3], [0.1, 0.3]) + syllables)
    assert not found[seconds < 4.5].any()
    assert found[seconds > 5.5].all()


def test_nothing_is_made_of_faces_far_apart():
    seconds, values = np.arange(10.0), np.tile([0.4, 0.1], 5)
    assert not blinking(seconds, values).any()
    assert not speaking(seconds, values).any()
