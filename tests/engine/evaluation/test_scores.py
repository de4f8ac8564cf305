import numpy as np
import pytest
from scipy.stats import binomtest

from engine.evaluation.scores import SCORED, UNFAMILIAR, compare, score


def test_each_label_counts_alike_and_any_label_may_be_the_answer():
    truth, predictions = np.array([0] * 8 + [1] * 2), np.array([0] * 8 + [1, 2])
    found = score(truth, predictions, truth, ["a", "b", "c"])
    assert found["balanced_accuracy"] == 0.75
    assert found["recall"] == {"a": 1, "b": 0.5}
    assert found["confusion"]["b"] == {"a": 0, "b": 1, "c": 1}


def test_references_of_one_label_are_scored():
    found = score(np.array([1, 1]), np.array([1, 1]), np.array([0, 0]), ["a", "b"])
    assert (found["recall"], found["confusion"]) == ({"b": 1}, {"b": {"a": 0, "b": 2}})


def test_an_unfamiliar_frame_is_never_right_and_is_counted_apart():
    truth, answers = np.array([0, 0, 1, 1]), np.array([0, 0, 1, UNFAMILIAR])
    found = score(truth, answers, truth, ["a", "b"])
    assert found["recall"] == {"a": 1, "b": 0.5}
    assert found["unfamiliar_by_label"] == {"a": 0, "b": 1}
    assert found["confusion"]["b"] == {"a": 0, "b": 1}


@pytest.mark.parametrize("frames", [5, 500])
@pytest.mark.parametrize(("right", "count"), [(4, 4), (8, 10), (0, 2), (60, 60)])
def test_an_interval_is_the_exact_one_over_takes_however_long_they_are(right, count, frames):
    takes = np.repeat(np.arange(count), frames)
    truth = takes % 2
    found = score(truth, np.where(takes < right, truth, 2), takes, ["a", "b", "c"])
    assert found["takes_by_label"] == {"a": count // 2, "b": count // 2}
    assert found["interval"] == pytest.approx(tuple(binomtest(right, count).proportion_ci()))


def test_many_takes_of_one_label_do_not_vouch_for_another():
    takes = np.arange(201)
    truth = (takes == 200).astype(int)
    assert score(truth, truth, takes, ["a", "b"])["interval"][0] < 0.5


@pytest.mark.parametrize(
    ("loser", "pieces_lost", "verdict"),
    [("plain_svm", 10, "better"), ("svm", 10, "worse"), ("plain_svm", 1, "unclear")],
)
def test_a_verdict_needs_many_pieces_rather_than_many_frames(loser, pieces_lost, verdict):
    pieces = np.repeat(np.arange(20), 500)
    truth = pieces % 2
    guesses = np.tile(truth[:, None], len(SCORED))
    guesses[pieces < pieces_lost, SCORED.index(loser)] = 2
    found = compare("svm", truth, guesses, pieces)
    assert found["verdict"] == verdict
    assert abs(found["difference"]) == pytest.approx(pieces_lost / 20)
