"""Predictions for the frames of reference episodes, by models that were not trained on them."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from engine.calibration import Calibration
from engine.evaluation.folds import MARGIN
from engine.evaluation.refit import NO_LABEL
from engine.evaluation.scores import SCORED, Scores, predict_all, score_methods
from engine.evaluation.truth import ReferenceEpisode, episode_labels
from engine.face.faces import Faces
from engine.model import Analyser, Recognisers
from engine.types import IntArray


@dataclass(frozen=True)
class ReferencePredictions:
    """(n,) reference labels and (n, methods) predictions, as indices into the model's labels."""

    truth: IntArray
    guesses: IntArray

    def __len__(self) -> int:
        return len(self.truth)

    def scores(self, labels: Sequence[str]) -> Scores | None:
        return score_methods(self.truth, self.guesses, labels) if len(self) else None

    @classmethod
    def join(cls, parts: Sequence["ReferencePredictions"]) -> Self:
        return cls(
            np.concatenate([np.empty(0, int), *(part.truth for part in parts)]),
            np.concatenate([np.empty((0, len(SCORED)), int), *(part.guesses for part in parts)]),
        )


class ReferenceScorer:
    """Predicts episodes outside the calibration with the model, and the others with the folds."""

    def __init__(
        self, model: Recognisers, calibration: Calibration, held_out: IntArray | None
    ) -> None:
        """`held_out` is the folds' `guesses`, if there were any folds."""
        self.model, self.calibration, self.held_out = model, calibration, held_out

    def by_model(
        self, recording: str, episodes: Sequence[ReferenceEpisode], batches: Iterable[Faces]
    ) -> ReferencePredictions:
        """`batches` are the recording's faces, and are not read if no episode needs them."""
        trained = self.calibration.ticks[self._frames_of(recording)]
        unseen = [e for e in episodes if not _count_between(trained, e.start, e.end)]
        analyser, parts = Analyser(self.model), []
        for faces in batches if unseen else ():
            guesses = predict_all(self.model, analyser, faces)
            _, truth = episode_labels(faces.ticks, unseen, self.model.labels)
            near = _count_between(trained, faces.ticks - MARGIN, faces.ticks + MARGIN + 1)
            scored = (truth != NO_LABEL) & (near == 0)
            parts.append(ReferencePredictions(truth[scored], guesses[scored]))
        return ReferencePredictions.join(parts)

    def by_folds(
        self, recording: str, episodes: Sequence[ReferenceEpisode]
    ) -> ReferencePredictions:
        if self.held_out is None:
            return ReferencePredictions.join([])
        frames = self._frames_of(recording)
        _, truth = episode_labels(self.calibration.ticks[frames], episodes, self.model.labels)
        guesses = self.held_out[frames]
        scored = (truth != NO_LABEL) & (guesses[:, 0] != NO_LABEL)
        return ReferencePredictions(truth[scored], guesses[scored])

    def _frames_of(self, recording: str) -> IntArray:
        own = [i for i, s in enumerate(self.calibration.segments) if s.recording == recording]
        return np.flatnonzero(np.isin(self.calibration.segment_of, own))


def _count_between(ticks: IntArray, start: IntArray | int, end: IntArray | int) -> IntArray:
    return np.asarray(np.searchsorted(ticks, end) - np.searchsorted(ticks, start))
