from itertools import pairwise

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import femap
from engine.predictions import Predictions
from femap.analysis import Analysis
from femap.summaries import Shares, compare, episode_rows

LABELS = ["neutral", "happiness", "sadness"]


def predictions(script):
    """A letter a tick: . neutral, h, s, b sadness with shut eyes, H unfamiliar, space no face."""
    ticks = np.array([tick for tick, letter in enumerate(script) if letter != " "], int)
    letters = np.array(list(script), "U1")[ticks]
    guesses = np.array([{".": 0, "h": 1, "H": 1, "s": 2, "b": 2}[x] for x in letters], int)
    scores = np.repeat(np.eye(3)[guesses][:, None], 3, axis=1)
    flags, ungraded = (letters == "H", letters == "b"), np.empty((len(ticks), 0))
    return Predictions(ticks, scores, ticks * 0, (ticks % 4) / 4, *flags, ungraded, ticks < 0)


def analysed(found, ticks=60, labels=LABELS, **named):
    return Analysis(found, labels, np.array([["C1"]], object), range(ticks), **named)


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
        (f"..hhhh{'':12}hhhhhhhh..", []),
        (f"..{'':12}hhhhhhhhh..", [("happiness", 14, 23)]),
    ],
)
def test_blinks_and_single_frames_neither_make_nor_break_an_episode(script, expected):
    found = analysed(predictions(script)).episodes("femap")
    assert [(episode.label, episode.start, episode.end) for episode in found] == expected


def test_an_episode_has_its_peak_and_says_if_it_is_a_guess():
    (episode,) = analysed(predictions("..hHHH")).episodes("svm")
    assert (episode.peak, episode.peak_intensity, episode.status) == (3, 0.75, "unfamiliar")


def test_a_blink_is_never_the_peak_but_eyes_held_shut_can_be():
    blink = predictions("ssssssbbssssss")
    blink.intensity[:] = [0.1, 0.2, 0.5, 0.4, 0.4, 0.8, 1, 1, 0.8, 0.4, 0.3, 0.2, 0.1, 0.1]
    (episode,) = analysed(blink).episodes("femap")
    assert (episode.peak, episode.peak_intensity) == (2, 0.5)
    blink.eyes_shut[4:10] = True
    assert analysed(blink).episodes("femap")[0].peak_intensity == 1
    assert analysed(predictions("..bbsbbsbb..")).episodes("femap") == []


def test_a_share_is_of_the_time_in_which_its_label_could_be_found():
    old = analysed(predictions("..hhHH  "), 8, LABELS[:2], subject="p01")
    new = analysed(predictions(".sss"), 4, subject="p01")
    assert old.times("femap")[0].share == 0.5
    rows = [
        pd.DataFrame(Shares.of(analysis, []).rows({})).assign(
            checksum=name, group=None, subject="p01"
        )
        for name, analysis in {"old": old, "new": new}.items()
    ]
    means = compare(pd.concat(rows, ignore_index=True), LABELS).query(
        "method == 'femap' and measure == 'share'"
    )
    assert means.label.tolist() == LABELS
    assert means["mean"].tolist() == pytest.approx([3 / 8, 2 / 8, 3 / 4])


@given(
    st.text(".hHsb ", min_size=1, max_size=30),
    st.lists(st.tuples(st.integers(0, 35), st.integers(1, 9)), min_size=1, max_size=4),
)
def test_markers_that_overlap_count_their_time_once(script, markers):
    analysis = analysed(predictions(script), len(script))
    stretches = [(start, start + length) for start, length in markers]
    found = Shares.of(analysis, [(*each, "a") for each in stretches]).rows({}, ["svm"], ["a"])
    expected = pd.DataFrame(analysis.times("svm", analysis.during(stretches)))
    assert found["duration_s"] * 10 == pytest.approx(expected.ticks)
    for name in ("share", "mean_intensity"):
        assert found[name] == pytest.approx(expected[name].astype(float), nan_ok=True)


def test_unfamiliar_frames_are_counted_apart():
    analysis = analysed(predictions("..hhHHHHHHH  s"), 14, damaged=[(11, 12)])
    times = {time.label or time.status: time for time in analysis.times("femap")}
    assert [time.ticks for time in times.values()] == [2, 2, 1, 7, 0, 0, 1, 1]
    assert list(times) == [*LABELS, "unfamiliar", "obscured", "doubted", "no_face", "damaged"]
    assert times["happiness"].mean_intensity == 0.625
    assert analysis.unfamiliar_stretches() == [(4, 11)]


@given(st.text(".hHsb ", min_size=1, max_size=60))
def test_episodes_are_apart_and_every_tick_is_counted_once(script):
    analysis = analysed(predictions(script), len(script))
    found = analysis.episodes("gpso")
    assert all(earlier.end <= later.start for earlier, later in pairwise(found))
    assert all(e.start <= e.peak < e.end and e.end - e.start >= 3 for e in found)
    assert sum(time.ticks for time in analysis.times("gpso")) == len(script)


@given(st.text(".hHsb ", min_size=1, max_size=60))
def test_a_frame_table_in_any_order_gives_the_episodes_that_the_app_shows(script):
    analysis = analysed(predictions(script), len(script), subject="p01", recording="a.mp4")
    found = femap.episodes(analysis.frames().sample(frac=1, random_state=0))
    by_method = found.sort_values(["method", "start_s"]).to_dict("records")
    assert by_method == sorted(episode_rows(analysis), key=lambda row: row["method"])


def test_a_long_frame_table_comes_in_parts_that_join_up():
    script = "..hhH  s" * 900
    analysis = analysed(predictions(script), len(script), damaged=[(5, 7), (3005, 3007)])
    parts = list(analysis.frame_parts())
    assert len(parts) == 3
    pd.testing.assert_frame_equal(pd.concat(parts, ignore_index=True), analysis.frames())
    assert parts[1].query("status == 'damaged'").time_s.unique().tolist() == [300.5, 300.6]


def test_what_is_no_frame_table_is_refused():
    frames = analysed(predictions("..hhhh"), 6).frames(["femap"])
    with pytest.raises(femap.InputError, match="it has no intensity"):
        femap.episodes(frames.drop(columns="intensity"))
    with pytest.raises(femap.InputError, match="the same time twice"):
        femap.episodes(pd.concat([frames, frames]))
