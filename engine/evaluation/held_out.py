"""Cross-validation in which each fold repeats the whole training, from the features on."""

from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import TypedDict

import numpy as np

from engine.errors import InputError
from engine.evaluation.folds import Piece, plan_folds, training_frames
from engine.evaluation.refit import NO_LABEL, TrainingInputs
from engine.evaluation.scores import (
    BASELINES,
    OBSCURED,
    SCORED,
    BaselineComparison,
    Interval,
    Scores,
    compare,
    predict_all,
    score,
    score_methods,
)
from engine.evaluation.truth import (
    SOURCES,
    GroundTruth,
    ReferenceEpisode,
    codes_of,
    find_ground_truth,
    number_takes,
)
from engine.labels import NEUTRAL
from engine.model import labels_by_tau, train_model
from engine.types import BoolArray, IntArray, Progress, ignore_progress, part_of


class Design(TypedDict):
    """What was held out, and what it was scored against."""

    folds: int
    pieces: dict[str, int]  # by kind
    frames: int
    unscored_frames: int
    missing_frames: int  # unscored because they were obscured or doubted
    frames_by_label: dict[str, int]
    frames_by_source: dict[str, int]


class TauScore(TypedDict):
    tau: float | None  # None is the plain kernel
    balanced_accuracy: float
    interval: Interval | None


@dataclass(frozen=True)
class HeldOut:
    """The results of cross-validation.

    `guesses` has shape (calibration frames, methods), with `NO_LABEL` where a frame was not held
    out.
    """

    design: Design
    scores: Scores
    taus: list[TauScore]
    comparisons: list[BaselineComparison]
    guesses: IntArray


def evaluate(
    inputs: TrainingInputs,
    episodes: Mapping[str, Sequence[ReferenceEpisode]],
    progress: Progress = ignore_progress,
    doubted: Collection[str] = (),
) -> HeldOut | None:
    """Cross-validate the training, and score each method on the held-out frames.

    Return None if fewer than two labels can be held out and scored. `episodes` are keyed by
    recording. `doubted` recordings are trained on, but not scored.
    """
    calibration, labels = inputs.calibration, inputs.labelling.labels
    truth = find_ground_truth(inputs, episodes)
    folds = plan_folds(calibration, truth, int(codes_of([NEUTRAL], labels)[0]))
    pieces = [piece for fold in folds for piece in fold]
    testable = sorted({label for piece in pieces for label in piece.shows})
    if len(testable) < 2:
        return None

    predictions = _FoldPredictions(inputs)
    for number, fold in enumerate(folds):
        if not predictions.hold_out(fold, part_of(progress, number, len(folds))):
            return None

    piece_of = np.full(len(calibration), -1)
    for number, piece in enumerate(pieces):
        piece_of[piece.frames] = number
    is_doubted = np.array([segment.recording in doubted for segment in calibration.segments])
    due = truth.clear & (piece_of >= 0) & np.isin(truth.labels, testable)
    scored = due & (predictions.guesses[:, 0] != OBSCURED) & ~is_doubted[calibration.segment_of]
    right, guesses = truth.labels[scored], predictions.guesses[scored]
    if len(np.unique(right)) < 2:
        return None
    takes = number_takes(calibration, truth.labels)[scored]
    by_tau = {
        tau: score(right, at[scored], takes, labels) for tau, at in predictions.by_tau.items()
    }
    return HeldOut(
        design=_design(folds, truth, due, scored, labels),
        scores=score_methods(right, guesses, takes, labels),
        taus=[
            TauScore(tau=tau, balanced_accuracy=s["balanced_accuracy"], interval=s["interval"])
            for tau, s in by_tau.items()
        ],
        comparisons=[compare(method, right, guesses, piece_of[scored]) for method in BASELINES],
        guesses=np.where(np.isin(truth.labels, testable)[:, None], predictions.guesses, NO_LABEL),
    )


class _FoldPredictions:
    """Collects the out-of-fold predictions for each calibration frame."""

    def __init__(self, inputs: TrainingInputs) -> None:
        self.inputs = inputs
        self.guesses = np.full((len(inputs.calibration), len(SCORED)), NO_LABEL)
        self.by_tau: dict[float | None, IntArray] = {}

    def hold_out(self, fold: list[Piece], progress: Progress) -> bool:
        """Train without the fold and predict it. Return False if too little is left to train on."""
        whole = self.inputs.calibration
        try:
            rest = self.inputs.keeping(training_frames(whole, fold))
            space, leaves = rest.find_leaves(part_of(progress, 0, 2))
            training = (rest.labelled(leaves), rest.preset, rest.seed)
            model = train_model(rest.calibration, space, *training, part_of(progress, 2, 4))
        except InputError:
            return False

        codes = codes_of(model.labels, rest.labelling.labels)
        held = [whole.faces(piece.frames) for piece in fold]
        for piece, faces in zip(fold, held, strict=True):
            _, answers = predict_all(model, [faces])
            self.guesses[piece.frames] = np.where(answers < 0, answers, codes[answers.clip(0)])
        frames = np.concatenate([piece.frames for piece in fold])
        by_map = self.guesses[frames, 0]  # a frame's status is the same for every method
        for tau, parts in labels_by_tau(rest.calibration, model, *training, held).items():
            predictions = self.by_tau.setdefault(tau, np.full(len(whole), NO_LABEL))
            predictions[frames] = np.where(by_map < 0, by_map, codes[np.concatenate(parts)])
        progress(1.0)
        return True


def _design(
    folds: list[list[Piece]],
    truth: GroundTruth,
    due: BoolArray,
    scored: BoolArray,
    labels: list[str],
) -> Design:
    def tally(codes: IntArray, names: Sequence[str]) -> dict[str, int]:
        return {names[i]: int(n) for i, n in enumerate(np.bincount(codes[scored])) if n}

    return Design(
        folds=len(folds),
        pieces=dict(Counter(piece.kind for fold in folds for piece in fold)),
        frames=int(scored.sum()),
        unscored_frames=int((~scored).sum()),
        missing_frames=int((due & ~scored).sum()),
        frames_by_label=tally(truth.labels, labels),
        frames_by_source=tally(truth.sources, SOURCES),
    )
