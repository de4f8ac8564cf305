import numpy as np
import pandas as pd
import pytest
from matplotlib import pyplot
from scipy import stats

import femap
from engine.contrasts import clusters, holm, t_tests
from femap.experiment import in_order
from tests.support.experiments import events, frames

SIZES = {"p1": 0.4, "p2": 0.5, "p3": 0.7, "p4": 0.9, "p5": 1.0, "p6": 1.4, "p7": 1.1}
STUDY = pd.concat(
    frames(code, n + 1, size).assign(group="patients" if n < 3 else "controls", visit=1)
    for n, (code, size) in enumerate(SIZES.items())
)
APEXES = pd.DataFrame({"subject": list(SIZES), "label": "happiness"}).assign(
    apex_size=[0.05 / size for size in SIZES.values()]
)


@pytest.fixture(scope="module")
def trials():
    found = femap.trials(STUDY, events(), measures=["valence", "intensity_happiness", "amplitude"])
    return found[(found.subject != "p1") | (found.trial < 6)]  # so that pooling trials would differ


def means(trials, measure, stimulus):
    own = trials[(trials.measure == measure) & (trials.stimulus == stimulus)]
    return own.groupby("subject").change.mean()


def assert_agrees(row, test):
    expected = [test.statistic, test.df, test.pvalue, *test.confidence_interval()]
    assert row[["t", "df", "p", "ci_low", "ci_high"]].tolist() == pytest.approx(expected)


def test_conditions_are_scipys_paired_test_of_the_subjects_means(trials):
    found = femap.contrasts(trials).set_index(["level", "measure"])
    row = found.loc["unpleasant", "valence"]
    own, control = (means(trials, "valence", name) for name in ("unpleasant", "control"))
    assert_agrees(row, stats.ttest_rel(own, control))
    assert (row.reference, row.test, row.n) == ("control", "paired t", 7)
    assert row.effect_size == pytest.approx((own - control).mean() / (own - control).std())
    assert found.p_holm.min() == pytest.approx(6 * found.p.min())


def test_groups_are_welchs_test_in_amplitude_units(trials):
    with pytest.warns(femap.RecordingWarning, match="valence, intensity_happiness cannot be"):
        found = femap.contrasts(trials, "group").set_index("condition")
    assert set(found.measure) == {"amplitude"}
    own = means(trials, "amplitude", "pleasant")
    assert_agrees(found.loc["pleasant"], stats.ttest_ind(own[:3], own[3:], equal_var=False))
    assert found.loc["pleasant", ["level", "n", "n_reference"]].tolist() == ["patients", 3, 4]


def test_a_weak_pose_does_not_look_more_expressive(trials):
    """Everyone's face moves by the same 0.05 face widths."""
    options = {"measures": ["intensity_happiness"], "condition": None, "outcome": "peak"}
    pleasant = trials[trials.stimulus == "pleasant"]
    scaled = femap.contrasts(pleasant, "group", apex_sizes=APEXES, **options).iloc[0]
    assert (scaled.unit, scaled.difference) == ("face widths", pytest.approx(0, abs=0.002))
    assert femap.contrasts(pleasant, "group", relative=True, **options).difference[0] < -0.5
    with pytest.raises(femap.InputError, match="pass `apex_sizes`"):
        femap.contrasts(pleasant, "group", **options)


def test_one_subject_is_tested_over_trials_and_visits_are_in_order():
    visits = pd.concat(frames("p1", n, n / 10).assign(visit=n) for n in (10, 2, 1))
    table = femap.trials(visits, events(), measures=["valence"])
    found = femap.contrasts(table, "visit").query("condition == 'pleasant'")
    assert found[["level", "reference", "n"]].to_numpy().tolist() == [["2", "1", 4], ["10", "1", 4]]
    a, b = (table.change[(table.visit == v) & (table.stimulus == "pleasant")] for v in ("2", "1"))
    assert_agrees(found.iloc[0], stats.ttest_ind(a, b, equal_var=False))


def test_unnamed_recordings_do_not_pass_for_one_person(trials):
    unnamed = trials.assign(recording=trials.subject, subject=None)
    with pytest.raises(femap.InputError, match="whose each is"):
        femap.contrasts(unnamed)


def test_holm():
    found = holm(np.array([0.01, 0.04, np.nan, 0.03, 0.005, 0.9]))
    assert found == pytest.approx([0.04, 0.09, np.nan, 0.09, 0.025, 0.9], nan_ok=True)


def test_missing_and_equal_values():
    values = np.array([[1, 1, np.nan], [2, 1, np.nan], [4, 1, 5], [np.nan, 1, np.nan]])
    found = t_tests(values, np.where(np.isnan(values), np.nan, 0))
    assert found["n"].tolist() == [3, 4, 1]
    assert found["difference"] == pytest.approx([7 / 3, 1, 5])
    assert np.isnan(found["p"]).tolist() == [False, True, True]


@pytest.mark.parametrize("paired", [True, False])
@pytest.mark.parametrize("subjects", [3, 4, 8, 30])
def test_intervals_cover_a_null_difference(subjects, paired):
    a, b = np.random.default_rng(0).normal(size=(2, subjects, 10_000))
    absent = np.full_like(a, np.nan)
    found = t_tests(a, 2 * b) if paired else t_tests(np.r_[a, absent], np.r_[absent, 2 * b])
    assert 0.93 < np.mean((found["ci_low"] < 0) & (found["ci_high"] > 0)) < 0.97


def test_a_time_course_averages_within_subjects_first():
    listed = pd.concat(events(6 if code == "p1" else 12).assign(subject=code) for code in SIZES)
    found = femap.time_courses(STUDY, listed, measures="valence").query("condition == 'pleasant'")
    assert found.time_s.tolist() == pytest.approx(np.arange(-10, 20) / 10)
    each = []
    for code, own in STUDY.groupby("subject"):
        values, ticks = own.valence.to_numpy(), [60, 180, 300, 420][: 2 if code == "p1" else 4]
        each.append(np.mean([values[t + 7] - values[t - 10 : t].mean() for t in ticks]))
    expected = [7, np.mean(each), *stats.ttest_1samp(each, 0).confidence_interval()]
    assert found.iloc[17][["n", "mean", "ci_low", "ci_high"]].tolist() == pytest.approx(expected)


def test_time_courses_of_groups_are_scaled_too():
    options = {"measures": ["intensity_happiness"], "apex_sizes": APEXES}
    found = femap.time_courses(STUDY, events(), "group", **options)
    peaks = found.query("condition == 'pleasant' and time_s == 1").set_index("group")["mean"]
    assert peaks.to_dict() == pytest.approx({"controls": 0.05, "patients": 0.05}, abs=0.003)


def test_figures_name_what_they_show(trials):
    course = femap.plot_trials(STUDY, events().assign(kind=["_a", "$b$"] * 6), "kind")
    assert [text.get_text() for text in course.legends[0].texts] == ["$b$", "_a"]
    above, below = femap.plot_contrasts(trials, "group").axes
    assert above.get_ylabel() == "Mean change\n(face widths)"
    assert sum(len(points.get_offsets()) for points in above.collections) == 7 * 3
    assert [text.get_text() for text in below.get_xticklabels()] == ["controls", "patients"]
    pyplot.close("all")


def test_everyone_counts_when_only_one_person_has_both_conditions(test_data):
    table = pd.read_csv(test_data / "events" / "stats_one_shared_subject.csv")
    row = femap.contrasts(table).iloc[0]
    assert [row.n, row.n_reference, row.n_both, row.test] == [11, 10, 1, "partly paired t"]
    a, b = (table.change[table.stimulus == name] for name in ("joke", "control"))
    assert row.t == pytest.approx(stats.ttest_ind(a, b, equal_var=False).statistic)
    assert femap.effects(table, "stimulus").iloc[0][["n", "estimate"]].tolist() == [
        20,
        pytest.approx(0.5, abs=0.03),
    ]


def test_the_figure_draws_who_is_tested_and_the_table_names_who_is_not(trials):
    table = trials[(trials.measure == "valence") & (trials.stimulus != "unpleasant")].copy()
    table.loc[
        (table.subject == "p2") | ((table.subject == "p6") & (table.stimulus == "control")),
        "change",
    ] = np.nan
    row = femap.contrasts(table).iloc[0]
    assert [row.n, row.n_reference, row.left_out] == [6, 5, "p2"]
    ungrouped = trials.assign(group=trials.group.mask(trials.subject == "p7"))
    assert set(femap.contrasts(ungrouped, "group", measures="amplitude").left_out) == {"p7"}
    drawn = femap.plot_contrasts(table).axes[0].lines[-1].get_ydata()
    assert np.diff(drawn) == pytest.approx(row.difference)
    pyplot.close("all")


def test_a_doubted_recording_leaves_a_single_subjects_test():
    table = pd.concat([frames("p1", 1), frames("p2", 2).assign(status="doubted")])
    row = femap.contrasts(femap.trials(table, events(), measures="valence")).iloc[0]
    assert (row.test, row.n, row.left_out) == ("Welch's t over trials", 4, "p2") and row.p < 0.001


def test_longer_markers_have_no_higher_peaks_on_noise():
    listed = pd.DataFrame({"onset": 2 + 8 * np.arange(6), "duration": [1, 6] * 3})
    listed["trial_type"] = ["control", "long"] * 3
    people = [frames(f"p{n}", n, size=0) for n in range(1, 21)]
    table = femap.trials(pd.concat(people), listed, measures="intensity_happiness")
    assert femap.contrasts(table, outcome="peak").p[0] > 0.05
    apart = pd.concat(femap.trials(own, listed[n % 2 :: 2]) for n, own in enumerate(people))
    with pytest.raises(femap.InputError, match="peak_until=1"):
        femap.contrasts(apart, outcome="peak")


@pytest.mark.parametrize(
    "names",
    [
        ["pretest", "posttest", "follow-up"],
        ["Pre", "mid", "Post"],
        ["visit_pre", "visit_post"],
        ["prefilm", "postfilm"],
        ["before", "after"],
        ["control", "anger", "pregnant"],
    ],
)
def test_the_usual_reference_comes_first(names):
    assert in_order(sorted(names)) == names


def test_clusters_say_when_conditions_and_groups_differ():
    found = femap.time_contrasts(STUDY, events(), measures="valence").query("p < 0.05")
    assert found[["level", "reference"]].values.tolist() == [
        [x, "control"] for x in ("pleasant", "unpleasant")
    ]
    assert found[["start_s", "end_s"]].values.ravel() == pytest.approx([0.5, 1.5] * 2, abs=0.11)
    assert found.p.tolist() == pytest.approx([2 / 2**7] * 2, abs=0.006)
    again = femap.time_contrasts(STUDY, events(), measures="valence").query("p < 0.05")
    pd.testing.assert_frame_equal(found, again)
    bars = femap.plot_trials(STUDY, events()).axes[0].collections
    assert sum(each.get_gid() == "cluster" for each in bars) == 2
    pyplot.close("all")

    groups = pd.concat(frames(f"p{n}", n, 1 + n % 2).assign(group=n % 2) for n in range(1, 13))
    found = femap.time_contrasts(groups, events(), "group", measures="amplitude").query("p < 0.05")
    assert found.condition.tolist() == ["pleasant", "unpleasant"]
    assert found.difference.tolist() == pytest.approx([0.02, 0.01], rel=0.2)


def test_a_single_subjects_clusters_are_over_trials():
    found = femap.time_contrasts(frames("p1", 1, count=24), events(24), measures="valence")
    assert found.query("p < 0.01").level.tolist() == ["pleasant", "unpleasant"]


def test_a_clusters_p_is_scipys_exact_one():
    a, b = np.random.default_rng(1).normal(size=(2, 10, 1)) + np.array([1.2, 0])[:, None, None]
    exact = stats.permutation_test(
        (a[:, 0], b[:, 0]), lambda x, y: np.mean(x - y), permutation_type="samples"
    )
    assert clusters(a, b) == [(0, 1, pytest.approx(exact.pvalue, abs=0.006))]
