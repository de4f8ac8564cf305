"""Each method's predictions, scored against reference labels."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Literal, TypedDict

import numpy as np
from scipy.special import betaincinv

from engine.face.faces import Faces
from engine.model import Analyser, Recognisers, baseline_labels, with_faint_episodes
from engine.predictions import METHODS, Predictions
from engine.types import BoolArray, FloatArray, IntArray

BASELINES = {"svm": "plain_svm", "gpso": "nearest_target"}
SCORED = (*METHODS, *BASELINES.values())
RESAMPLES = 1000
UNFAMILIAR, OBSCURED = -2, -3
"""Codes for answers that are not labels. Unfamiliar counts as wrong; obscured is not scored."""

Interval = tuple[float, float]  # 95%


class Score(TypedDict):
    """One method's score. A stored score that has no count of takes has no intervals."""

    balanced_accuracy: float
    recall: dict[str, float]
    confusion: dict[str, dict[str, int]]  # familiar frames by reference label, then by prediction
    interval: Interval | None
    recall_interval: dict[str, Interval]
    unfamiliar_by_label: dict[str, int]
    takes_by_label: dict[str, int]  # for neutral, stretches of rest


Scores = dict[str, Score]
"""Each method's score, by the method's name."""


class BaselineComparison(TypedDict):
    method: str
    baseline: str
    difference: float  # in balanced accuracy
    interval: Interval
    verdict: Literal["better", "worse", "unclear"]


def predict_all(model: Recognisers, batches: Iterable[Faces]) -> tuple[IntArray, IntArray]:
    """Return one recording's ticks, and each method's answer at each, shape (n, methods).

    Methods are in the order of `SCORED`. An answer is an index into the model's labels, or
    `UNFAMILIAR` or `OBSCURED`, and agrees with the frame table.
    """
    analyser, one_hot, parts = Analyser(model), np.eye(len(model.labels)), []
    for faces in batches:
        found, baselines = analyser.feed(faces), baseline_labels(model, faces)
        # The baselines get faint episodes too, so that only the methods are compared.
        beside = np.stack([one_hot[baselines[name]] for name in BASELINES.values()], axis=1)
        parts.append(replace(found, scores=np.hstack([found.scores, beside])))
    if not parts:
        return np.empty(0, int), np.empty((0, len(SCORED)), int)
    predictions = with_faint_episodes(Predictions.concatenate(parts), model)
    answers = predictions.scores.argmax(axis=2)
    answers[predictions.unfamiliar] = UNFAMILIAR
    answers[~predictions.readable] = OBSCURED
    return predictions.ticks, answers


def score(truth: IntArray, answers: IntArray, takes: IntArray, labels: Sequence[str]) -> Score:
    """Score answers over the labels in `truth`. The frames of a take share a number in `takes`."""
    own = {labels[code]: truth == code for code in np.unique(truth)}
    recall = {label: float(np.mean(answers[at] == truth[at])) for label, at in own.items()}
    lengths = {label: np.unique(takes[at], return_counts=True)[1] for label, at in own.items()}
    accuracy = float(np.mean(list(recall.values())))
    return Score(
        balanced_accuracy=accuracy,
        recall=recall,
        confusion={
            label: {name: int(np.sum(answers[at] == code)) for code, name in enumerate(labels)}
            for label, at in own.items()
        },
        interval=interval(accuracy, np.concatenate([n / n.sum() for n in lengths.values()])),
        recall_interval={label: interval(recall[label], lengths[label]) for label in own},
        unfamiliar_by_label={x: int(np.sum(answers[at] == UNFAMILIAR)) for x, at in own.items()},
        takes_by_label={label: len(lengths[label]) for label in own},
    )


def interval(share: float, weights: FloatArray | IntArray) -> Interval:
    """Return the 95% Clopper-Pearson interval of a weighted mean over takes.

    A take's frames are near copies, so it counts as one trial, and the number of trials is Kish's
    effective sample size. Resampling takes would instead give a score of 100% an interval of no
    width, however few the takes.
    """
    trials = weights.sum() ** 2 / np.square(weights).sum()
    right, wrong = share * trials, (1 - share) * trials
    return (
        float(betaincinv(right, wrong + 1, 0.025)) if right else 0.0,
        float(betaincinv(right + 1, wrong, 0.975)) if wrong else 1.0,
    )


def score_methods(
    truth: IntArray, guesses: IntArray, takes: IntArray, labels: Sequence[str]
) -> Scores:
    return {method: score(truth, guesses[:, i], takes, labels) for i, method in enumerate(SCORED)}


def compare(
    method: str, truth: IntArray, guesses: IntArray, pieces: IntArray
) -> BaselineComparison:
    """Compare a method's balanced accuracy with its baseline's.

    Whole pieces are resampled, since neighbouring frames are near copies.
    """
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
    return BaselineComparison(
        method=method,
        baseline=baseline,
        difference=float((gains.sum(axis=0) / totals.sum(axis=0)).mean()),
        interval=(float(low), float(high)),
        verdict="better" if enough and low > 0 else "worse" if enough and high < 0 else "unclear",
    )
