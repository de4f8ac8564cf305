"""Summaries, episodes and timelines of measures tables, which need no model and no events."""

import io
import shutil

import numpy as np
import pandas as pd
import pytest
from matplotlib import pyplot
from scipy import stats

import femap
from femap.columns import csv_pieces, table
from femap.measure_episodes import strongest_moments
from femap.measures import FACE_MEASURES, MEASURES
from tests.support.manual import run_examples


def measures(rate=10, seconds=60, **shown):
    """A resting face. Each measure in `shown` has (start, end, value) stretches."""
    times = np.arange(round(seconds * rate)) / rate
    rows = {c.name: 0.0 * times for c in FACE_MEASURES}
    rows |= {"expression": np.full(len(times), "neutral", object), "time_s": times}
    rows |= {"status": np.full(len(times), "ok", object), "recording": "a.mp4", "face": 0}
    for name, stretches in shown.items():
        for start, end, value in stretches:
            rows[name][(times >= start - 1e-9) & (times < end - 1e-9)] = value
    return table(MEASURES, rows)


def lively(rate=10):
    return measures(
        rate,
        au12=[(2, 5, 0.8), (3, 3.2, 1.0), (20, 23, 0.6), (50, 55, 1.0)],
        expression=[(2, 5, "happiness")],
        blink=[(n, n + 0.2, 1) for n in (7, 9, 11, 52)],
        speaking=[(20, 30, 1)],
        nod=[(12, 14, 1)],
        yaw=[(30, 35, 30)],
        status=[(40, 50, "no_face"), (50, 60, "obscured")],
    )


@pytest.mark.parametrize("rate", [5, 10, 25, 30])
def test_a_summary_is_of_the_usable_time_at_any_rate(rate):
    (row,) = femap.summarize(lively(rate)).to_dict("records")
    expected = {"length_s": 60, "usable_s": 40, "blinks": 3, "blinks_per_minute": 4.5}
    expected |= {"speaking_s": 10, "speaking_share": 0.25, "facing_share": 35 / 40}
    expected |= {"nods_per_minute": 1.5, "shakes_per_minute": 0, "head_speed": 1.5}
    expected |= {"au12_mean": 4.24 / 40, "au12_sd": 0.2574, "au12_per_minute": 3}
    expected |= {"happiness_share": 3 / 40, "happiness_per_minute": 1.5, "au04_per_minute": 0}
    assert {name: row[name] for name in expected} == pytest.approx(expected, rel=0.01)


def test_order_and_a_trip_through_csv_change_nothing():
    both = pd.concat([lively(), lively(30).assign(face=1)], ignore_index=True)
    text = b"".join(csv_pieces(MEASURES, [both]))
    saved = pd.read_csv(io.BytesIO(text)).sample(frac=1, random_state=0)
    for function, order in (
        (femap.summarize, "face"),
        (femap.episodes, ["face", "start_s", "label"]),
    ):
        own, read = (function(x).sort_values(order, ignore_index=True) for x in (both, saved))
        pd.testing.assert_frame_equal(own, read, atol=2e-3)


def test_what_cannot_be_known_is_missing():
    rows = [
        measures(seconds=0.1, au12=[(0, 1, 0.7)]).assign(recording="still"),
        measures(status=[(0, 60, "no_face")]).assign(recording="empty"),
        measures(1, blink=[(0, 30, 1)]).assign(recording="sparse"),
        measures(seconds=19, blink=[(1, 1.1, 1)]).assign(recording="short"),
        measures(au12=[(0, 60, np.nan)]).assign(recording="masked"),
    ]
    found = femap.summarize(pd.concat(rows)).set_index("recording")
    assert found.au12_mean["still"] == pytest.approx(0.7)
    assert found.loc["still", ["amplitude_mean", "speaking_share"]].isna().all()
    assert found.blinks["short"] == 1
    assert found.usable_s["empty"] == 0
    assert found.blinks_per_minute.dropna().index.tolist() == ["masked"]
    assert found.au12_per_minute.dropna().index.tolist() == ["sparse", "short"]
    assert femap.summarize(rows[0][:0]).empty and femap.episodes(rows[0][:0]).empty


def test_a_condition_parts_a_recording():
    rows = lively().assign(condition=lambda rows: np.where(rows.time_s < 20, "calm", "talk"))
    assert femap.summarize(rows).set_index("condition").speaking_s.to_dict() == {
        "calm": 0,
        "talk": 10,
    }


def test_episodes_have_their_times_and_peaks():
    found = femap.episodes(lively().assign(subject="p01"))
    assert found[
        ["measure", "label", "start_s", "end_s", "speaking_share"]
    ].to_numpy().tolist() == [
        ["expression", "happiness", 2, 5, 0],
        ["au12", "lip corners up", 2, 5, 0],
        ["nod", "nod", 12, 14, 0],
        ["au12", "lip corners up", 20, 23, 1],
    ]
    assert found.loc[1, ["peak_s", "peak_intensity", "subject"]].tolist() == [3, 1, "p01"]


@pytest.mark.parametrize(
    ("shown", "expected"),
    [
        ({"au04": [(0, 60, 0.45)]}, []),
        ({"au04": [(0, 60, 0.35), (5, 6, 0.7)]}, [(5, 6)]),
        ({"au12": [(0, 60, 0.9)]}, [(0, 60)]),
        ({"au12": [(1, 1.2, 0.9)]}, []),
        ({"au12": [(1, 4, 0.9), (2, 2.2, 0), (3, 3.5, 0.25)]}, [(1, 4)]),
        ({"au12": [(1, 4, 0.9)], "status": [(2, 3, "no_face")]}, [(1, 2), (3, 4)]),
        ({"au43": [(1, 1.5, 1), (5, 7, 1)], "blink": [(1.1, 1.4, 1)]}, [(5, 7)]),
    ],
    ids=["low brows", "a frown on them", "held", "a twitch", "dips", "an absence", "a blink"],
)
def test_what_makes_an_episode(shown, expected):
    found = femap.episodes(measures(**shown))
    assert list(zip(found.start_s, found.end_s, strict=True)) == expected


def test_strongest_moments_join_units_and_pass_over_speech():
    rows = measures(
        au01=[(10, 12, 0.9)],
        au02=[(10.2, 11.8, 0.6), (11, 11.1, 1.1)],
        au12=[(2, 4, 0.5)],
        au26=[(20, 22, 1.5)],
        au43=[(30, 35, 1.5)],
        speaking=[(19, 23, 1)],
    )
    found = strongest_moments(rows, 5)
    assert [(each.peak_s, each.units) for each in found] == [(11, ["au02", "au01"]), (2, ["au12"])]


def test_groups_are_compared_on_subjects_whose_recordings_count_by_their_time():
    levels = {"a": 0.1, "b": 0.2, "c": 0.15, "d": 0.5, "e": 0.7, "f": 0.55}
    rows = [
        measures(seconds=seconds, au12=[(0, 60, level + more)]).assign(
            subject=code, recording=f"{seconds}.mp4", group="control" if code < "d" else "case"
        )
        for code, level in levels.items()
        for seconds, more in ((9, 0), (1, 1 if code == "d" else 0))
    ]
    found = femap.contrasts(femap.summarize(pd.concat(rows)), by="group").set_index("measure")
    expected = stats.ttest_ind([0.6, 0.7, 0.55], [0.1, 0.2, 0.15], equal_var=False)
    assert found.loc["au12_mean", ["t", "p", "n"]].tolist() == pytest.approx([*expected, 3])
    assert "blinks_per_minute" not in found.index


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda rows: femap.summarize("a.csv"), "pandas.read_csv"),
        (lambda rows: femap.episodes(rows.assign(timestamp=0, success=1).iloc[:, -2:]), "OpenFace"),
        (lambda rows: femap.summarize(rows[["time_s", "status"]]), "none of the measures"),
        (lambda rows: femap.summarize(pd.concat([rows, rows])), "same time twice"),
        (lambda rows: femap.summarize(rows.assign(yaw="1,5")), "yaw holds something other"),
        (lambda rows: femap.episodes(rows, ["yaw"]), "no episodes of yaw"),
        (lambda rows: femap.plot_timeline(rows, ["au99"]), "no measure au99"),
        (
            lambda rows: femap.contrasts(femap.summarize(rows), "group"),
            "no column subject or group",
        ),
    ],
)
def test_bad_input_names_its_cause(call, cause):
    with pytest.raises(femap.InputError, match=cause):
        call(lively())


@pytest.mark.parametrize("rate", [10, 30])
def test_a_timeline_shades_each_unit_at_its_time(rate):
    figure = femap.plot_timeline(lively(rate))
    shades = figure.axes[1].images[0].get_array()
    row = [label.get_text() for label in figure.axes[1].get_yticklabels()].index(
        "AU12 lip corners up"
    )
    assert np.flatnonzero(shades[row].filled(0) == 0.6).tolist() == [*range(20 * rate, 23 * rate)]
    assert shades.mask[:, 40 * rate :].all()
    names = {text.get_text() for text in figure.legends[0].texts}
    assert names == {"neutral", "happiness", "no_face", "obscured"}
    pyplot.close("all")


def test_the_manual_s_example_finds_each_smile(interviews, tmp_path, monkeypatch):
    for interview in interviews:
        shutil.copy(interview, tmp_path)
    monkeypatch.chdir(tmp_path)
    names = run_examples("docs/archive.md")
    assert names["smiles"].start_s.tolist() == pytest.approx([2, 10] * 3, abs=0.25)
    assert names["summary"].au12_per_minute.tolist() == pytest.approx([120 / 14] * 3)
