"""`femap.sides`, on tables with a known answer and on videos of a drawn person."""

import io

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, seed, settings
from hypothesis import strategies as st
from matplotlib import pyplot

import femap
from engine.errors import InputError
from engine.measures.action_units import INDEX, default_read_out
from femap.exercises import exercise_called, without_number
from femap.healthy import healthy_ranges
from femap.visit_order import over_visits
from tests.support.exercises import write_exercises
from tests.support.manual import run_examples

ONSETS = (2, 6, 10)


def moving(left=0.4, right=0.8, unit="au12", rate=10, rest=(0, 0), onsets=ONSETS, hold=1.0):
    """A table in which each side rises by its range in 0.4 s, holds, and falls."""
    times, read_out = np.arange(14 * rate) / rate, default_read_out()
    gain, columns = read_out.curves[2, INDEX[unit]], {}
    for side, ranges, start in (("left", left, rest[0]), ("right", right, rest[1])):
        course = start + sum(
            size * np.interp(times - onset, (0, 0.4, 0.4 + hold, 0.8 + hold), (0, 1, 1, 0))
            for onset, size in zip(onsets, np.broadcast_to(ranges, len(onsets)), strict=True)
        )
        columns[f"{unit}_{side}"] = read_out.strengths(course[:, None] / gain, (unit,))[:, 0]
    return pd.DataFrame({"time_s": times, "status": "ok", "yaw": 0.0, **columns})


def markers(name="smile", onsets=ONSETS, duration=2.0):
    return pd.DataFrame({"onset_s": onsets, "duration_s": duration, "stimulus": name})


def only(frames, events=None, **options):
    (row,) = femap.sides(frames, markers() if events is None else events, **options).itertuples()
    return row


@seed(0)
@settings(max_examples=15, deadline=None, database=None)
@given(
    share=st.floats(0, 0.9),
    rest=st.tuples(st.floats(-0.4, 0.4), st.floats(-0.4, 0.4)),
    rate=st.sampled_from([10, 25, 60]),
)
def test_ranges_and_speeds_depend_on_neither_the_rest_nor_the_rate(share, rest, rate):
    row = only(moving(0.8 * share, 0.8, rate=rate, rest=rest))
    assert (row.measure, row.weaker, row.repeats) == ("au12", "left", 3)
    assert (row.left, row.right, row.ratio) == pytest.approx((0.8 * share, 0.8, share), abs=1e-3)
    assert (row.left_speed, row.right_speed) == pytest.approx((2 * share, 2), abs=1e-3)


@pytest.mark.parametrize(
    "events",
    [
        markers(onsets=[0], duration=14),
        markers(duration=np.nan),
        markers(onsets=[1.5, 5.5, 9.5], duration=0.05),
        markers(onsets=[2.7, 6.7, 10.7], duration=0.5),
        markers(["1. Smile", "smile_2", "smile (rep 3)"]),
        markers(["smile", "rest"] * 3, [2, 4, 6, 8, 10, 12]),
    ],
    ids=["one for all", "no duration", "a brief cue", "late", "numbered", "with rest"],
)
def test_however_the_repeats_are_marked(events):
    row = only(moving(right=[0.6, 0.8, 1.0]), events)
    assert (row.exercise.lower(), row.repeats, row.weaker) == ("smile", 3, "left")
    assert (row.ratio, row.left_sd, row.right_sd) == pytest.approx((0.5, 0, 0.2), abs=1e-3)
    assert row.ratio_sd == pytest.approx(np.std([4 / 6, 4 / 8, 4 / 10], ddof=1), abs=1e-3)


def test_only_marked_movements_count_and_the_offset_moves_markers():
    frames = moving(left=[0.8, 0.2, 0.8])
    assert only(frames, markers(onsets=[6])).ratio == pytest.approx(0.25)
    assert only(frames, markers(onsets=[6]), offset=4).weaker == "neither"


def test_repeats_that_disagree_on_the_side_have_a_wide_spread():
    row = only(moving([0.8, 0.4], [0.4, 0.8], onsets=[2, 6]))
    assert (row.markers, row.repeats, row.weaker) == (3, 2, "neither")
    assert row.ratio_sd > 0.6


def jittering():
    frames = moving(0, 0)
    frames[["au12_left", "au12_right"]] += np.random.default_rng(0).normal(0, 0.03, (140, 2))
    return frames


@pytest.mark.parametrize(
    ("frames", "cause"),
    [
        (jittering(), "Neither side moved"),
        (moving(0, 0, rest=(0.2, 0.9)), "Neither side moved"),
        (moving(-0.3, -0.8), "Neither side moved"),
        (moving().assign(yaw=30), "turned"),
        (moving().assign(status="no_face"), "out of view"),
        (moving().assign(status="doubted"), "someone else"),
        (moving().head(15), "offset"),
        (moving().head(1), "still"),
        (moving(unit="au02"), "no column au12_left"),
    ],
)
def test_no_ratio_and_no_side_without_a_movement_in_view(frames, cause):
    row = only(frames)
    assert pd.isna([row.ratio, row.weaker, row.speed_ratio]).all()
    assert cause in row.note


@pytest.mark.parametrize(("closing", "repeats"), [(0, 0), (0.3, 0), (0.9, 3)])
def test_neither_a_blink_nor_a_glance_down_is_an_exercise(closing, repeats):
    frames = moving(closing, closing, "au43").assign(blink=0)
    frames.loc[25:28, ["au43_left", "au43_right", "blink"]] = 1
    assert only(frames, markers("eyes shut")).repeats == repeats


@pytest.mark.parametrize(
    "frames", [moving(rate=2), moving().query("not 0 < time_s % 4 - 2 < 0.45")], ids=["slow", "gap"]
)
def test_a_rise_that_was_not_seen_has_a_range_and_no_speed(frames):
    row = only(frames)
    assert row.ratio == pytest.approx(0.5)
    assert np.isnan(row.left_speed)


NAMES = {
    "au02": "brows up, Raise eyebrows, BrowRaise, eye brows, forehead, Augenbrauen hoch, AU1+2",
    "au43": "eyes shut, close_eyes, Gentle eye closure, eyesclosed, eyes, Augen zu, 閉眼, AU43",
    "au12": "smile, Big Smile!, smiling, open-mouth smile, show your teeth, Lächeln, sourire, AU12",
    None: "frown, brows down, eyes open, eyes left, brown, pucker, no smile, smile.jpg, "
    "smile with eyes shut, mouth closed, rest after smile, smiling face, task 3",
}


@pytest.mark.parametrize("unit", NAMES)
def test_names_as_people_type_them(unit):
    for name in NAMES[unit].split(", "):
        assert getattr(exercise_called(name), "unit", None) == unit, name
    assert [without_number(name) for name in ("AU12", "smile#2", "7")] == ["AU12", "smile", "7"]


def test_other_names_are_named_and_can_be_explained():
    with pytest.raises(InputError, match=r"No marker is named for an exercise: “task B”"):
        femap.sides(moving(), markers("task B"))
    assert only(moving(), markers("task B"), exercises={"Task b": "smile"}).exercise == "task B"
    with pytest.warns(femap.RecordingWarning, match="left out: “pucker”"):
        assert only(moving(), markers(["smile", "pucker", "smile"])).repeats == 2
    with pytest.raises(InputError, match="“pout” is no exercise"):
        femap.sides(moving(), markers(), exercises={"task B": "pout"})


@pytest.mark.parametrize(
    ("frames", "cause"),
    [
        ("video.mp4", "not a table"),
        (moving().head(0), "no frames"),
        (moving()[["time_s", "status", "yaw"]], "no sides"),
        (moving().assign(au12_left="much"), "other than numbers"),
    ],
)
def test_a_bad_table_is_refused_with_the_cause(frames, cause):
    with pytest.raises(InputError, match=cause):
        femap.sides(frames, markers())


def test_a_shuffled_study_from_csv_and_its_figure(tmp_path):
    ratios = {("a", 2): 0.25, ("a", 10): 0.5, ("b", 2): 0.75}
    frames = pd.concat(
        moving(0.8 * ratio, onsets=[visit]).assign(subject=subject, visit=visit)
        for (subject, visit), ratio in ratios.items()
    )
    frames = pd.read_csv(io.StringIO(frames.sample(frac=1, random_state=0).to_csv(index=False)))
    markers(onsets=[2, 10]).assign(visit=[2, 10]).to_csv(tmp_path / "events.csv", index=False)
    found = femap.sides(frames, tmp_path / "events.csv")
    found = pd.read_csv(io.StringIO(found.to_csv(index=False)))
    assert found.set_index(["subject", "visit"]).ratio.to_dict() == pytest.approx(ratios)

    first, second = femap.plot_sides(found).axes
    assert first.lines[0].get_ydata() == pytest.approx([0.25, 0.5])
    assert [label.get_text() for label in second.get_xticklabels()] == ["2", "10"]
    assert first.patches[0].get_y() == healthy_ranges()["au12"].low
    assert len(femap.plot_sides(moving(0, 0), markers()).axes) == 3
    pyplot.close("all")
    with pytest.raises(InputError, match="add the events"):
        femap.plot_sides(frames)


def test_visits_go_by_time_and_an_exercise_keeps_its_panel_under_another_name():
    rows = [
        ("month 3", "a", "grin", "au12"),
        ("week 6", "b", "smile", "au12"),
        ("week 6", "c", "smile", "au12"),
        ("baseline", "d", "tight closure", "au43"),
        ("baseline", "d", "gentle closure", "au43"),
    ]
    found = over_visits(pd.DataFrame(rows, columns=["visit", "recording", "exercise", "measure"]))
    assert list(found.occasion.unique()) == ["baseline", "week 6, b", "week 6, c", "month 3"]
    assert list(found.panel.cat.categories) == ["gentle closure", "tight closure", "smile"]


def test_the_manuals_example_and_a_camera_that_mirrors(tmp_path, monkeypatch, face_weights):
    monkeypatch.chdir(tmp_path)
    events = write_exercises(tmp_path / "week1.mp4", left=0.2)
    write_exercises(tmp_path / "week6.mp4", left=0.9)
    found = run_examples("docs/sides.md")["sides"]
    early, late = (rows.reset_index() for _, rows in found.groupby("visit"))
    assert early.weaker.tolist() == ["left"] * 3
    assert (early.ratio < 0.45).all()
    assert (late.ratio > 0.65).all()
    assert (tmp_path / "sides.svg").exists()

    write_exercises(tmp_path / "selfie.mp4", left=0.2, mirrored=True)
    mirrored = femap.sides(femap.measure("selfie.mp4", mirrored=True, rest="auto"), events)
    assert mirrored.weaker.tolist() == ["left"] * 3


def test_a_real_smirk_is_outside_the_healthy_range(test_data, face_weights):
    takes = pd.read_csv(test_data / "takes" / "takes.csv").query("label == 'contempt'").tail(2)
    events = markers(onsets=takes.start_s, duration=takes.end_s - takes.start_s)
    row = only(femap.measure(test_data / "takes" / "contempt.mov", rate="native"), events)
    assert row.repeats == 2
    assert row.ratio < row.healthy_low
