import numpy as np
import pytest

from engine.predictions import METHODS, Predictions
from femap.analysis import Analysis
from femap.changes import compare_analyses

LABELS = {"n": "neutral", "h": "happiness", "p": "pain"}


def analysis(seconds, known="nh", peak=1.0):
    """A letter for each second: a label's first, ? for unfamiliar, or a space for no face."""
    shown = np.repeat(list(seconds), 10)
    ticks = np.flatnonzero(shown != " ")
    guesses = np.array([max(known.find(letter), 0) for letter in shown[ticks]], int)
    predictions = Predictions(
        ticks=ticks,
        scores=np.repeat(np.eye(len(known))[guesses][:, None], len(METHODS), axis=1),
        cells=np.zeros(len(ticks), int),
        intensity=peak * (guesses > 0),
        unfamiliar=shown[ticks] == "?",
        eyes_shut=np.zeros(len(ticks), bool),
        intensities=peak * np.eye(len(known))[guesses],
        obscured=np.zeros(len(ticks), bool),
    )
    labels = [LABELS[letter] for letter in known]
    return Analysis(predictions, labels, np.array([["C1"]], object), range(len(shown)))


@pytest.mark.parametrize(
    ("before", "after", "share", "is_large"),
    [
        ("nnhh  ", "nnhh  ", 0, False),
        ("  ", "  ", 0, False),
        ("nnhh??", "nnhhpp", 0, False),  # as it was taught
        ("nnhh??", "????pp", 4 / 6, True),
        ("nnhh??", "pphhpp", 2 / 6, True),
        ("nnhh??", "nnhhhh", 2 / 6, True),
        ("n" * 17 + "hhh", "n" * 18 + "hh", 0.05, False),
        ("n" * 38 + "hh", "n" * 40, 0.05, True),  # a rare label vanishes
    ],
)
def test_much_changes_only_where_it_was_not_taught(before, after, share, is_large):
    changes = compare_analyses(analysis(before), analysis(after, "nhp"))
    assert (changes.share, changes.is_large) == (pytest.approx(share), is_large)


def test_a_known_label_and_a_familiar_stretch_can_be_taught_too():
    before, after = analysis("nnnn??"), analysis("hnnnhh")
    changes = compare_analyses(before, after, {"happiness"}, [(0, 10, "happiness")])
    assert (changes.changed, changes.as_taught, changes.is_large) == (0, 30, False)
    assert changes.times == {"neutral": (40, 30), "happiness": (0, 30), "unfamiliar": (20, 0)}
    assert compare_analyses(before, analysis("hhhhhh"), (), [(0, 60, "happiness")]).is_large


def test_an_untaught_episode_that_gets_much_fainter_is_a_large_change():
    before = analysis("nnhhnnnn", peak=0.8)
    changes = compare_analyses(before, analysis("nnhhnnnn", peak=0.52))
    assert (changes.changed, changes.is_large) == (0, True)
    assert changes.rescaled == {"happiness": pytest.approx((0.8, 0.52), abs=0.01)}
    assert not compare_analyses(before, analysis("nnhhnnnn", peak=0.7)).is_large
    taught = [(20, 40, "happiness")]
    assert not compare_analyses(before, analysis("nnhhnnnn", peak=0.52), (), taught).is_large
