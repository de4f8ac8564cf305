"""Each method's predictions, scored against reference labels."""

from collections.abc import Sequence
from typing import Literal, TypedDict

import numpy as np
from sklearn.metrics import confusion_matrix, recall_score

from engine.face.faces import Faces
from engine.model import Analyser, Recognisers, baseline_labels
from engine.predictions import METHODS
from engine.types import BoolArray, IntArray

BASELINES = {"svm": "plain_svm", "gpso": "nearest_target"}
SCORED = (*METHODS, *BASELINES.values())
RESAMPLES = 1000


class Score(TypedDict):
    balanced_accuracy: float
    recall: dict[str, float]
    confusion: dict[str, dict[str, int]]  # frames by reference label, then by prediction


Scores = dict[str, Score]
"""By method."""


class Comparison(TypedDict):
    method: str
    baseline: str
    difference: float  # in balanced accuracy
    interval: tuple[float, float]  # 95%
    verdict: Literal["better", "worse", "unclear"]


def predict_all(model: Recognisers, analyser: Analyser, faces: Faces) -> IntArray:
    """(n, methods) indices into the model's labels, in the order of `SCORED`."""
    predictions = analyser.feed(faces)
    found = baseline_labels(model, faces) | {m: predictions.labels(m) for m in METHODS}
    return np.column_stack([found[method] for method in SCORED])


def score(truth: IntArray, predictions: IntArray, labels: Sequence[str]) -> Score:
    """Scores over the labels that occur in `truth`. A prediction may be any of `labels`."""
    present = np.unique(truth)
    counts = confusion_matrix(truth, predictions, labels=range(len(labels)))
    recalls = recall_score(truth, predictions, labels=present, average=None)
    return Score(
        balanced_accuracy=float(recalls.mean()),
        recall=dict(zip((labels[i] for i in present), recalls.tolist(), strict=True)),
        confusion={labels[i]: dict(zip(labels, counts[i].tolist(), strict=True)) for i in present},
    )


def score_methods(truth: IntArray, guesses: IntArray, labels: Sequence[str]) -> Scores:
    return {method: score(truth, guesses[:, i], labels) for i, method in enumerate(SCORED)}


def compare(method: str, truth: IntArray, guesses: IntArray, pieces: IntArray) -> Comparison:
    """A method against its baseline. Whole pieces are resampled, since frames are near copies."""
    baseline = BASELINES[method]
    piece_of, label_of = (np.unique(each, return_inverse=True)[1] for each in (pieces, truth))

    def count(frames: BoolArray) -> IntArray:
        table = np.zeros((piece_of.max() + 1, label_of.max() + 1), int)
        np.add.at(table, (piece_of, label_of), frames)
        return table

    ours, theirs = (count(guesses[:, SCORED.index(m)] == truth) for m in (method, baseline))
    gains, totals = ours - theirs, count(np.ones(len(truth), bool))
    # Smooth weights (a Bayesian bootstrap), so that no resample loses a label altogether.
    weights = np.random.default_rng(0).exponential(size=(RESAMPLES, len(totals)))
    low, high = np.quantile(((weights @ gains) / (weights @ totals)).mean(axis=1), [0.025, 0.975])
    # A sign test cannot reach 5% on fewer than six pieces, however narrow the interval.
    enough = np.count_nonzero(gains.any(axis=1)) >= 6
    return Comparison(
        method=method,
        baseline=baseline,
        difference=float((gains.sum(axis=0) / totals.sum(axis=0)).mean()),
        interval=(float(low), float(high)),
        verdict="better" if enough and low > 0 else "worse" if enough and high < 0 else "unclear",
    )
