"""Turns and synchrony of tables whose relation is known."""

import io
import shutil

import numpy as np
import pandas as pd
import pytest
from matplotlib import pyplot

import femap
from engine.errors import InputError
from femap.conversations.study import PairMember, RecordedPair, StudySynchrony
from tests.support.conversations import (
    drifting,
    film_chat,
    join_clips,
    slow,
    smiles,
    table_of,
    with_gaps,
)
from tests.support.manual import run_examples


def following(lag, seed=0, seconds=60, rate=10, strength=1.0):
    """Return a leader's series and a follower's, `lag` seconds later."""
    random = np.random.default_rng(seed)
    own, times = slow(0.7)(random, 10 * seconds + 100), np.arange(round(seconds * rate)) / rate
    at = [np.interp(10 * (times - t) + 50, np.arange(len(own)), own) for t in (0, lag)]
    return at[0], strength * at[1] + random.normal(0, 0.05, len(times))


def only(table):
    (row,) = table.itertuples()
    return row


@pytest.mark.parametrize(("lag", "rate"), [(0.7, 10), (-2.35, 10), (0.43, 29.97), (-1.2, 5)])
def test_a_planted_lag_is_found_and_its_leader_named(lag, rate):
    row = only(femap.synchrony(table_of(*following(lag, rate=rate), rate=rate)))
    assert row.lag_s == pytest.approx(lag, abs=0.1)
    assert (row.face_a, row.face_b, row.leader) == (0, 1, int(lag < 0))
    assert (row.r > 0.85, row.p < 0.01, row.r_shifted < 0.4) == (True, True, True)


def test_nobody_leads_faces_that_move_at_once():
    row = only(femap.synchrony(table_of(*following(0))))
    assert (row.p < 0.01, pd.isna(row.leader)) == (True, True)


@pytest.mark.parametrize("draw", [slow(3), smiles, drifting, with_gaps])
def test_unrelated_pairs_are_seldom_significant(draw):
    random = np.random.default_rng(1)
    pairs = [table_of(draw(random, 600), draw(random, 600), recording=n) for n in range(50)]
    found = femap.synchrony(pd.concat(pairs), max_lag=2)
    assert (found.p < 0.05).sum() <= 7
    assert 0.35 < found.p.mean() < 0.65
    assert abs(found.r_held_out.mean()) < 0.5 * found.r.mean()


def test_only_swapped_partners_tell_a_shared_film_from_following():
    random = np.random.default_rng(2)
    film, pairs = smiles(random, 600, every=8), []
    for number in range(12):
        a, b = following(0.2, number, strength=1) if number == 0 else (0, 0)
        own = [film + 2 * x + slow(1)(random, 600) for x in (a, b)]
        pairs.append(table_of(*own, recording=f"chat{number}"))
    found = femap.synchrony(pd.concat(pairs))
    assert (found.p < 0.05).all()
    assert found.p_swapped[0] < 0.05
    assert found.p_swapped[1:].mean() > 0.3


def test_a_table_gives_the_same_shuffled_from_csv_and_among_others():
    table = table_of(*following(0.3, strength=0.06), recording="a.mp4")
    alone = femap.synchrony(table)
    joined = pd.concat([table_of(*following(1, seed=1), recording="b.mp4"), table])
    read = pd.read_csv(io.StringIO(joined.sample(frac=1, random_state=0).to_csv(index=False)))
    again = femap.synchrony(read).set_index("recording").loc["a.mp4"]
    for name in ("r", "lag_s", "p", "smiling_together_s"):
        assert again[name] == pytest.approx(alone[name][0])


def test_two_cameras_may_differ_in_rate_and_length():
    a = table_of(following(0.8)[0], recording="a.mp4")
    b = table_of(following(0.8, rate=25)[1], rate=25, recording="b.mp4").query("time_s > 12")
    row = only(femap.synchrony(a, b))
    assert (row.lag_s, row.together_s) == pytest.approx((0.8, 48), abs=0.11)
    assert only(femap.synchrony(b, a)).lag_s == pytest.approx(-0.8, abs=0.1)


def test_a_column_pair_says_who_belongs_together():
    sides = [
        pd.concat(
            table_of(following(lag)[side], pair=name, recording=f"{name}{side}.mp4")
            for name, lag in (("x", 1), ("y", -2))
        )
        for side in (0, 1)
    ]
    for found in (femap.synchrony(*sides), femap.synchrony(pd.concat(sides))):
        assert dict(zip(found.pair, found.lag_s.round(1), strict=True)) == {"x": 1, "y": -2}


def test_three_faces_give_three_rows():
    a, b = following(1)
    found = femap.synchrony(table_of(a, following(0, seed=5)[0], b))
    assert found[["face_a", "face_b"]].to_numpy().tolist() == [[0, 1], [0, 2], [1, 2]]
    assert found.r.idxmax() == 1


def test_smiling_together_stands_beside_chance():
    a, b = np.zeros((2, 1000))
    a[100:300], b[200:600] = 1, 1
    row = only(femap.synchrony(table_of(a, b)))
    assert (row.smiling_together_s, row.smiling_chance_s) == pytest.approx((10, 8))


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda t: t.assign(au12=t.au12.where(t.face == 0, 0.25)), "face 1 does not vary"),
        (lambda t: t.assign(au12=t.time_s), "face 0 does not vary"),
        (lambda t: t[(t.face == 0) | (t.time_s < 4)], "seen for 4 s"),
        (lambda t: t[(t.face == 0) == (t.time_s < 30)], "seen for 0 s"),
        (lambda t: t.assign(status=np.where(t.face == 1, "doubted", "ok")), "seen for 0 s"),
        (lambda t: t[t.time_s == 0], "seen for 0.1 s"),
    ],
)
def test_what_cannot_be_known_is_missing_with_its_cause(change, cause):
    table = change(table_of(*following(1)))
    row = only(femap.synchrony(table))
    assert cause in row.left_out
    assert np.isnan([row.r, row.lag_s, row.p]).all()
    with pytest.raises(InputError, match=cause):
        femap.plot_synchrony(table)


PAIR = table_of(*following(1))


@pytest.mark.parametrize(
    ("tables", "options", "cause"),
    [
        ([PAIR[PAIR.face == 0]], {}, "all_faces=True"),
        ([PAIR, PAIR[PAIR.face == 0]], {}, "first table has several faces"),
        ([PAIR, ["au12"]], {}, "Give options by name"),
        ([pd.concat([PAIR, PAIR])], {}, "same face at the same time"),
        (["chat.mp4"], {}, "not a table"),
        ([PAIR], {"measures": ["au99"]}, "no measure au99"),
        ([PAIR], {"measures": ["status"]}, "other than numbers"),
        ([PAIR], {"max_lag": -1}, "longest lag"),
    ],
)
def test_a_bad_input_is_named(tables, options, cause):
    with pytest.raises(InputError, match=cause):
        femap.synchrony(*tables, **options)


def test_an_empty_table_gives_an_empty_one():
    assert {"r", "lag_s", "p"} < set(femap.synchrony(PAIR[:0]))
    assert femap.turns(PAIR[:0]).empty


def speaking(*stretches):
    table = table_of(*np.zeros((2, 200))).assign(speaking=0)
    for face, start, end in stretches:
        table.loc[(table.face == face) & table.time_s.between(start, end - 0.01), "speaking"] = 1
    return table


def test_a_turn_lasts_through_a_pause_unless_the_other_takes_over():
    table = speaking((0, 1, 3), (0, 3.8, 5), (1, 5.2, 5.6), (0, 5.8, 8), (1, 7.5, 9), (1, 11, 12))
    found = femap.turns(table.sample(frac=1, random_state=0))
    expected = [[0, 1, 5], [1, 5.2, 5.6], [0, 5.8, 8], [1, 7.5, 9], [1, 11, 12]]
    np.testing.assert_allclose(found[["face", "start_s", "end_s"]].astype(float), expected)
    np.testing.assert_allclose(found.gap_s, [np.nan, 0.2, 0.2, -0.5, np.nan])
    apart = femap.turns(*(table[table.face == face].assign(face=0) for face in (0, 1)))
    pd.testing.assert_frame_equal(apart, found)


def test_someone_who_is_doubted_has_no_turns():
    table = speaking((0, 1, 3), (1, 4, 6))
    table["status"] = np.where(table.face == 0, "doubted", "obscured")
    assert femap.turns(table).face.tolist() == [1]


def test_the_figure_shows_one_conversation():
    figure = femap.plot_synchrony(PAIR.assign(speaking=PAIR.face))
    assert "at 1.0 s, p < 0.001" in figure.axes[-1].get_title("left")
    pyplot.close(figure)
    with pytest.raises(InputError, match="several conversations"):
        femap.plot_synchrony(pd.concat(PAIR.assign(recording=name) for name in "ab"))


def test_a_notebook_compares_groups_of_pairs():
    tables = [
        table_of(*following(1, number, 30, 10, 0.3 * (number > 2)), recording=f"{number}.mp4")
        for number in range(6)
    ]
    found = femap.synchrony(pd.concat(tables)).assign(group=["control"] * 3 + ["friends"] * 3)
    contrast = only(femap.contrasts(found, by="group"))
    assert contrast.difference == pytest.approx(
        found.groupby("group").r_held_out.mean().diff().iloc[1]
    )
    assert (contrast.test, contrast.n, contrast.p < 0.05) == ("Welch's t", 3, True)
    assert femap.plot_contrasts(found, by="group").axes[0].get_ylabel() == "Held-out r"
    pyplot.close("all")


def test_a_study_compares_conditions_with_the_pair_as_the_unit():
    pairs = []
    for number in range(6):
        for condition, strength in (("control", 0), ("together", 0.3)):
            tables = (
                table_of(x).assign(speaking=0) for x in following(1, number, 30, 10, strength)
            )
            members = [
                PairMember(f"{x}{number}", None, t) for x, t in zip("ab", tables, strict=True)
            ]
            names = {"pair": f"{condition}{number}", "condition": condition, "visit": None}
            pairs.append(RecordedPair.of(names, members, ["au12"]))
    study = StudySynchrony(pairs, "au12")
    contrast = only(study.contrasts("condition"))
    assert (study.factors, contrast.test, contrast.n) == (["condition"], "paired t", 6)
    assert (contrast.level, contrast.difference > 0.4, contrast.p < 0.01) == (
        "together",
        True,
        True,
    )
    assert (study.swap_table().set_index("condition").p < 0.05).to_dict() == {
        "control": False,
        "together": True,
    }


def test_real_speakers_side_by_side_get_their_own_turns(tmp_path, test_data, face_weights):
    folder = test_data / "speech"
    times = pd.read_csv(folder / "speech.csv").dropna()[:3]
    clips = [(n % 2, folder / file, 0.4, 2.4) for n, file in enumerate(times.file)]
    found = femap.turns(femap.measure(join_clips(clips, tmp_path / "chat.mp4"), all_faces=True))
    assert found.face.tolist() == [0, 1, 0]
    expected = times[["start_s", "end_s"]] + (2 * np.arange(3) - 0.4)[:, None]
    np.testing.assert_allclose(found[["start_s", "end_s"]], expected, atol=0.2)


def test_the_manual_runs(made_once, tmp_path, monkeypatch, face_weights):
    shutil.copytree(made_once("chat", film_chat), tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)
    names = run_examples("docs/conversations.md")
    for found in (names["found"], names["two_cameras"]):
        assert (found.lag_s[0], found.p[0] < 0.05) == (pytest.approx(0.8, abs=0.1), True)
    assert names["speaking_time"].sum() < 1  # they only smile
    assert "Lag of Face 1 after Face 0" in (tmp_path / "chat.svg").read_text()
