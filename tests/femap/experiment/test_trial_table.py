import io

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import femap
from engine.trials import baseline_windows
from tests.support.experiments import events, frames

VALUES = ["baseline", "change", "peak", "latency_s", "usable_share"]


def second(table, measure="amplitude"):
    """The first pleasant trial, from 6 to 8 s."""
    return table[(table.trial == 2) & (table.measure == measure)].iloc[0]


def during(table, start, end):
    return table.time_s.between(start - 0.001, end - 0.001)


@pytest.mark.parametrize("rate", [10, 30, 60])
def test_a_known_reaction_at_any_rate_and_from_a_csv(rate):
    text = frames("p1", 0, rate=rate).round(4).to_csv(index=False)
    found = femap.trials(pd.read_csv(io.StringIO(text)), events())
    assert list(found)[:13] == [
        *("subject", "group", "visit", "recording", "trial", "stimulus", "onset_s", "measure"),
        *VALUES,
    ]
    assert second(found)[VALUES].tolist() == pytest.approx([0.01, 0.01, 0.02, 0.5, 1], abs=1e-4)
    assert found[found.stimulus == "control"].latency_s.isna().all()


def test_it_agrees_with_pandas_on_noise():
    table = frames("p1", 1)
    row = second(femap.trials(table, events(), baseline=0.5, window=(0.2, 1.7)), "valence")
    baseline, window = table.valence[during(table, 5.5, 6)].mean(), table[during(table, 6.2, 7.7)]
    assert row.change == pytest.approx(window.valence.mean() - baseline)
    assert row.peak == pytest.approx(window.valence.rolling(3).mean().max() - baseline)


def test_windows_without_a_duration_shorter_than_a_peak_and_without_a_baseline():
    table = frames("p1", 0)
    assert second(femap.trials(table, events().assign(duration=0))).change == pytest.approx(0.01)
    assert second(femap.trials(table, events(), window=(0.5, 0.7))).peak == pytest.approx(0.02)
    assert second(femap.trials(table, events(), baseline=0)).change == pytest.approx(0.02)


@pytest.mark.parametrize("status", ["no_face", "obscured", "damaged", None])
@pytest.mark.parametrize(("start", "end", "cause"), [(6, 7.2, "face"), (5, 5.7, "baseline")])
def test_too_little_face_is_missing_and_never_zero(status, start, end, cause):
    table = frames("p1", 0)
    table.loc[during(table, start, end), "status"] = status
    row = second(femap.trials(table.dropna(subset="status"), events()))
    assert row[VALUES[:4]].isna().all()
    assert (row.left_out, row.usable_share) == (cause, 0.4 if cause == "face" else 1)


def test_a_doubted_recording_has_only_missing_trials():
    found = femap.trials(frames("p1", 0).assign(status="doubted"), events())
    assert found.change.isna().all() and set(found.left_out) == {"doubted"}


def test_a_few_doubted_rows_of_a_stream_cost_no_trial():
    rows = frames("p1", 0)
    found = femap.trials(rows.assign(status=rows.status.mask(rows.index < 2, "doubted")), events())
    assert found.left_out.isna().all()


def test_trials_beyond_the_recording_are_missing():
    outside = pd.DataFrame({"onset": [-5, 0, 49.5, 99], "trial_type": "a"})
    found = femap.trials(frames("p1", 0), outside, measures="valence")
    assert found.left_out.tolist() == ["before_start", "before_start", "after_end", "after_end"]
    assert found.usable_share.tolist() == [0, 1, 0.25, 0]


def test_an_unfamiliar_face_has_measures_but_no_intensity():
    table = frames("p1", 0)
    table.loc[during(table, 6, 8), "status"] = "unfamiliar"
    found = femap.trials(table, events())
    assert second(found).change == pytest.approx(0.01)
    assert np.isnan(second(found, "valence").change)


def test_rules_say_which_trials_they_took():
    table = frames("p1", 0)
    table.loc[during(table, 6, 8), "speaking"] = 1
    table.loc[during(table, 10, 12), "yaw"] = -30
    assert femap.trials(table, events()).left_out.isna().all()
    found = femap.trials(table, events(), measures=["valence"], skip_speech=True, max_turn=20)
    assert found.set_index("trial").left_out.dropna().to_dict() == {2: "speech", 3: "turn"}


def test_asymmetry_is_the_gap_between_the_sides():
    table = frames("p1", 0).assign(au02_left=0, au02_right=0, au12_left=0)
    found = femap.trials(table.assign(au12_right=table.intensity_happiness), events())
    assert second(found, "asymmetry").peak == pytest.approx(0.5)


def test_each_subject_gets_their_own_events_offset_and_measures():
    table = pd.concat([frames("1", 0), frames("2", 0).drop(columns="intensity_happiness")])
    listed = pd.concat(
        [events().assign(subject="sub-1"), events(3).assign(subject=2, onset=[91, 95, 99])]
    ).assign(peak=7, event_peak=8)
    found = femap.trials(table.astype({"subject": int}), listed, offset={"1": 0, "2": -89})
    assert found.groupby("subject").trial.max().to_dict() == {"1": 12, "2": 3}
    assert second(found[found.subject == "2"]).peak == pytest.approx(0.02)
    assert set(found.subject[found.measure == "intensity_happiness"]) == {"1"}
    assert found[["event_event_peak", "event_peak"]].iloc[0].tolist() == [7, 8]


@pytest.mark.parametrize(
    ("change", "options", "message"),
    [
        (lambda t: pd.concat([t, t]), {}, "same time twice"),
        (lambda t: t.drop(columns="status"), {}, "not a table as"),
        (lambda t: t.drop(columns="yaw"), {"max_turn": 20}, "need the measures yaw"),
        (lambda t: t, {"measures": ["au99"]}, "no measure au99. It has valence"),
        (lambda t: t, {"measures": ["status"]}, "other than numbers"),
        (lambda t: t, {"baseline": -1}, "baseline must be a number from 0 to 30"),
        (lambda t: t, {"window": (2, 1)}, "window's end"),
        (lambda t: t, {"offset": {"p2": 1}}, "no offset for p1"),
        (lambda t: t.assign(subject="p3"), {}, "No event is for"),
        (lambda t: t.drop(columns="subject"), {}, "more than one subject"),
    ],
)
def test_bad_input_is_named(change, options, message):
    listed = events().assign(subject=["p1", "p2"] * 6)
    with pytest.raises(femap.InputError, match=message):
        femap.trials(change(frames("p1", 0)), listed, **options)


def test_each_missing_trial_has_its_own_cause():
    table, listed = frames("p1", 0), events(3)
    table.loc[during(table, 6, 8), "status"] = "unfamiliar"

    def causes(listed, **options):
        return (
            femap.trials(table, listed, measures="valence", **options).left_out.fillna("").tolist()
        )

    assert causes(listed) == ["", "unfamiliar", ""]
    assert causes(listed, offset=500) == causes(listed, offset=-500) == ["offset"] * 3
    assert causes(listed.assign(duration=[0.4, 0.4, 2]), window=(0.5, None)) == ["window"] * 2 + [
        ""
    ]
    assert causes(listed.assign(onset=[0, 2, 10])) == ["before_start", "overlap", ""]


@pytest.mark.parametrize(("onset", "is_moved"), [(7.5, True), (8.2, True), (9, False)])
def test_a_baseline_keeps_clear_of_the_trial_before(onset, is_moved):
    """The reaction ends at 7.5 s, with its marker. A block around both is no obstacle."""
    listed = pd.DataFrame(
        {"onset": [4, 6, onset, onset - 0.5], "duration": [9, 1.5, 1, 0.5]}
        | {"trial_type": ["block", "pleasant", "control", "Fixation_1"]}
    )
    row = (
        femap.trials(frames("p1", 0), listed, measures="valence")
        .set_index("stimulus")
        .loc["control"]
    )
    assert (row.change, row.baseline_moved) == (pytest.approx(0), is_moved)


@given(st.lists(st.tuples(st.integers(0, 60), st.integers(1, 12)), min_size=1, max_size=12))
def test_no_baseline_holds_an_earlier_stimulus(spans):
    onsets, lengths = np.array(spans, float).T / 4
    starts, stops = baseline_windows(onsets, ends := onsets + lengths, 1, onsets >= 0)
    for start, stop, onset, end in zip(starts, stops, onsets, ends, strict=True):
        assert 0.5 <= stop - start <= 1 and stop <= onset
        assert not ((ends < end) & (onsets < stop) & (ends > start)).any()


def test_a_fall_has_a_peak_with_its_sign_and_a_latency():
    found = femap.trials(frames("p1", 0), events(3)).query("trial == 3").set_index("measure")
    assert found.loc["valence", ["peak", "latency_s"]].tolist() == pytest.approx([-0.5, 0.5])
    assert found.peak["amplitude"] == pytest.approx(0.01)


def test_frames_weigh_as_much_as_they_last():
    time = np.r_[np.arange(0, 3, 1 / 60), np.arange(3, 6, 0.2)]
    table = pd.DataFrame({"time_s": time, "status": "ok", "au12": 1.0 * (time >= 3)})
    row = femap.trials(table, events(1)).iloc[0]
    assert [row.change, row.usable_share] == pytest.approx([0.5, 1], abs=0.01)


@pytest.mark.parametrize(("length", "until"), [(0.05, 2), (0.5, 1), (1.5, 1.5)])
def test_a_trigger_or_a_cue_leaves_the_peaks_time_to_show(length, until):
    brief = events(3).assign(duration=length, trial_type="cue")
    found = femap.trials(frames("p1", 0), pd.concat([events(3), brief]), measures="valence")
    assert set(found.peak_until_s) == {until} and found.peak.max() == pytest.approx(1)
