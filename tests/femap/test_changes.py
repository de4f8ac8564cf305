import numpy as np
import pytest

from engine.predictions import METHODS, Predictions
from femap.analysis import Analysis
from femap.changes import compare_analyses

LABELS = {"n": "neutral", "h": "happiness", "p": "pain"}


def analysis(seconds, known="nh"):
    """A letter for each second: a label's first, ? for unfamiliar, or a space for no face."""
    shown = np.repeat(list(seconds), 10)
    ticks = np.flatnonzero(shown != " ")
    guesses = np.array([max(known.find(letter), 0) for letter in shown[ticks]], int)
    predictions = Predictions(
        ticks=ticks,
        scores=np.repeat(np.eye(len(known))[guesses][:, None], len(METHODS), axis=1),
        cells=np.zeros(len(ticks), int),
        intensity=(guesses > 0).astype(float),
        unfamiliar=shown[ticks] == "?",
        eyes_shut=np.zeros(len(ticks), bool),
        intensities=np.zeros((len(ticks), len(known))),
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
