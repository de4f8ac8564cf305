import numpy as np
import pytest

from engine.measures.speech import speaking
from engine.measures.voice import Voice
from tests.support.sounds import RATE, music, noise, voice


def talk(seconds, start, end):
    syllables = 0.03 + 0.015 * np.sin(20 * seconds) + 0.012 * np.sin(13 * seconds)
    return syllables * ((seconds >= start) & (seconds < end))


def heard(samples):
    return Voice([(0.0, samples.astype(np.float32))], len(samples) / RATE)


@pytest.mark.parametrize("rate", [10, 30, 120])
def test_lips_that_keep_moving_speak(rate):
    seconds = np.arange(8 * rate) / rate
    found = speaking(seconds, talk(seconds, 5, 8))
    assert not found[seconds < 4.7].any()
    assert found[(seconds > 5.2) & (seconds < 7.7)].all()


@pytest.mark.parametrize("sound", [None, voice(8, 0.5, 7.5)], ids=["no sound", "another's voice"])
@pytest.mark.parametrize(
    "lips",
    [
        pytest.param(lambda t: 0 * t, id="still"),
        pytest.param(lambda t: np.interp(t, [2, 2.5, 4, 4.5], [0, 0.2, 0.2, 0]), id="yawn"),
        pytest.param(lambda t: np.interp(t, [2, 2.2, 2.4], [0, 0.08, 0]), id="quick smile"),
        pytest.param(lambda t: 0.02 * np.sin(9 * t), id="chewing"),
    ],
)
def test_other_movements_are_no_speech(lips, sound):
    seconds = np.arange(80) / 10
    parting = lips(seconds) + np.random.default_rng(0).normal(0, 0.001, 80)
    assert not speaking(seconds, parting, None if sound is None else heard(sound)).any()


def test_without_a_voice_half_a_second_of_movement_is_no_speech():
    seconds = np.arange(80) / 10
    lips = np.interp(seconds, [2, 2.1, 2.2, 2.3, 2.4], [0, 0.03, 0, 0.03, 0])
    assert speaking(seconds, lips, heard(voice(8, 2, 2.5))).any()
    assert not speaking(seconds, lips).any()


@pytest.mark.parametrize("gain", [1, 0.003])
def test_the_voice_says_when_speech_starts_and_ends(gain):
    seconds = np.arange(80) / 10
    found = speaking(seconds, talk(seconds, 1.4, 5.6), heard(gain * voice(8, 2, 5)))
    assert seconds[found][[0, -1]] == pytest.approx([2, 5], abs=0.15)
    assert found[21:49].all()


@pytest.mark.parametrize("sound", [0 * noise(8), noise(8), music(8), noise(0.01)])
def test_a_track_without_a_voice_leaves_it_to_the_lips(sound):
    seconds = np.arange(80) / 10
    lips, track = talk(seconds, 2, 5), Voice([(0.0, sound)], 8)
    assert (speaking(seconds, lips, track) == speaking(seconds, lips)).all()


def test_nothing_is_made_of_mouths_far_apart_or_hidden():
    assert not speaking(np.arange(10.0), np.tile([0.4, 0.1], 5)).any()
    assert not speaking(np.arange(10) / 10, np.full(10, np.nan)).any()


def test_a_speaker_who_hands_over_without_a_pause_keeps_only_their_own_part():
    seconds, track = np.arange(80) / 10, heard(voice(8, 1, 7))
    jitter = np.random.default_rng(0).normal(0, 0.0015, 80)
    first, second = (speaking(seconds, talk(seconds, *t) + jitter, track) for t in ((1, 4), (4, 7)))
    assert seconds[first][[0, -1]] == pytest.approx([1, 4], abs=0.21)
    assert seconds[second][[0, -1]] == pytest.approx([4, 7], abs=0.21)
