from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from engine.episodes import find_episodes, unfamiliar_stretches
from engine.predictions import Predictions
from engine.summary import pooled_share, summarise

LABELS = ["neutral", "happiness", "sadness"]


def predictions(script):
    """A letter a tick: . neutral, h, s, b sadness with shut eyes, H unfamiliar, space no face."""
    ticks = np.array([tick for tick, letter in enumerate(script) if letter != " "], int)
    letters = np.array(list(script), "U1")[ticks]
    guesses = np.array([{".": 0, "h": 1, "H": 1, "s": 2, "b": 2}[x] for x in letters], int)
    scores = np.repeat(np.eye(3)[guesses][:, None], 3, axis=1)
    return Predictions(ticks, scores, ticks * 0, (ticks % 4) / 4, letters == "H", letters == "b")


@pytest.mark.parametrize(
    ("script", "expected"),
    [
        ("..hhhh..", [("happiness", 2, 6)]),
        ("..h....hh...", []),
        ("..sbbs..", []),
        ("..bbbbbbbbb.", [("sadness", 2, 11)]),
        ("hhhbbhhh", [("happiness", 0, 8)]),
        ("hhh hhh", [("happiness", 0, 7)]),
        ("hhh    hhh", [("happiness", 0, 3), ("happiness", 7, 10)]),
        ("hhhsss", [("happiness", 0, 3), ("sadness", 3, 6)]),
        ("h..h..h..h", []),
        ("   ", []),
    ],
)
def test_blinks_and_single_frames_neither_make_nor_break_an_episode(script, expected):
    found = find_episodes(predictions(script), "femap", LABELS)
    assert [(episode.label, episode.start, episode.end) for episode in found] == expected


def test_an_episode_has_its_peak_and_says_if_it_is_a_guess():
    (episode,) = find_episodes(predictions("..hHHH"), "svm", LABELS)
    assert (episode.peak, episode.peak_intensity, episode.unfamiliar) == (3, 0.75, True)


def test_a_blink_is_never_the_peak_but_eyes_held_shut_can_be():
    blink = predictions("ssssssbbssssss")
    blink.intensity[:] = [0.1, 0.2, 0.5, 0.4, 0.4, 0.8, 1, 1, 0.8, 0.4, 0.3, 0.2, 0.1, 0.1]
    (episode,) = find_episodes(blink, "femap", LABELS)
    assert (episode.peak, episode.peak_intensity) == (2, 0.5)
    blink.eyes_shut[4:10] = True
    assert find_episodes(blink, "femap", LABELS)[0].peak_intensity == 1
    assert find_episodes(predictions("..bbsbbsbb.."), "femap", LABELS) == []


def test_a_share_is_of_the_time_in_which_its_label_could_be_found():
    old = summarise(predictions("..hhHH  "), "femap", LABELS[:2], 8)
    new = summarise(predictions(".sss"), "femap", LABELS, 4)
    assert old.share("neutral") == 0.5
    assert [pooled_share([old, new], label) for label in LABELS] == [3 / 8, 2 / 8, 3 / 4]


def test_unfamiliar_frames_are_counted_apart():
    found = predictions("..hhHHHHHHH  s")
    summary = summarise(found, "femap", LABELS, 14)
    assert summary.by_label == {"neutral": 2, "happiness": 2, "sadness": 1}
    assert (summary.unfamiliar, summary.no_face) == (7, 2)
    assert summary.intensity_by_label["happiness"] == 0.625
    assert unfamiliar_stretches(found) == [(4, 11)]


@given(st.text(".hHsb ", max_size=60))
def test_episodes_are_apart_and_every_tick_is_counted_once(script):
    found = find_episodes(predictions(script), "gpso", LABELS)
    assert all(earlier.end <= later.start for earlier, later in pairwise(found))
    assert all(e.start <= e.peak < e.end and e.end - e.start >= 3 for e in found)
    assert summarise(predictions(script), "gpso", LABELS, len(script)).ticks == len(script)
