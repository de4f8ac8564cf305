import numpy as np
import pytest

from engine.evaluation.scores import SCORED, compare, score


def test_each_label_counts_alike_and_any_label_may_be_the_answer():
    truth, predictions = np.array([0] * 8 + [1] * 2), np.array([0] * 8 + [1, 2])
    found = score(truth, predictions, ["a", "b", "c"])
    assert found["balanced_accuracy"] == 0.75
    assert found["recall"] == {"a": 1, "b": 0.5}
    assert found["confusion"]["b"] == {"a": 0, "b": 1, "c": 1}


def test_references_of_one_label_are_scored():
    found = score(np.array([1, 1]), np.array([1, 1]), ["a", "b"])
    assert (found["recall"], found["confusion"]) == ({"b": 1}, {"b": {"a": 0, "b": 2}})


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
