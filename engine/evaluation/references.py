"""Predictions for the frames of reference episodes, by models that were not trained on them."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from engine.calibration import Calibration
from engine.evaluation.folds import MARGIN
from engine.evaluation.refit import NO_LABEL
from engine.evaluation.scores import OBSCURED, SCORED, Scores, predict_all, score_methods
from engine.evaluation.truth import ReferenceEpisode, episode_labels
from engine.face.faces import Faces
from engine.model import Recognisers
from engine.types import IntArray


@dataclass(frozen=True)
class ReferencePredictions:
    """The frames that can be scored, and how many more were obscured.

    Attributes:
        truth: (n,) indices into the model's labels.
        guesses: (n, methods) as `predict_all` gives them.
        takes: (n,) the number of each frame's episode.
    """

    truth: IntArray
    guesses: IntArray
    takes: IntArray
    obscured: int

    def __len__(self) -> int:
        return len(self.truth)

    def scores(self, labels: Sequence[str]) -> Scores | None:
        return score_methods(self.truth, self.guesses, self.takes, labels) if len(self) else None

    @classmethod
    def join(cls, parts: Sequence["ReferencePredictions"]) -> Self:
        """Concatenate predictions that share no episode, keeping their takes apart."""
        none = np.empty(0, int)
        return cls(
            np.concatenate([none, *(part.truth for part in parts)]),
            np.concatenate([np.empty((0, len(SCORED)), int), *(part.guesses for part in parts)]),
            np.concatenate([none, *(p.takes * len(parts) + i for i, p in enumerate(parts))]),
            sum(part.obscured for part in parts),
        )


class ReferenceScorer:
    """Predicts episodes outside the calibration with the model, and the others with the folds."""

    def __init__(
        self, model: Recognisers, calibration: Calibration, held_out: IntArray | None
    ) -> None:
        """Store the inputs. `held_out` is `HeldOut.guesses`, or None if there were no folds."""
        self.model, self.calibration, self.held_out = model, calibration, held_out

    def by_model(
        self, recording: str, episodes: Sequence[ReferenceEpisode], batches: Iterable[Faces]
    ) -> ReferencePredictions:
        """Predict with the model the episodes that have no calibration frame.

        `batches` are the recording's faces, and are not read if there is no such episode.
        """
        trained = self.calibration.ticks[self._frames_of(recording)]
        unseen = [e for e in episodes if not _count_between(trained, e.start, e.end)]
        ticks, guesses = predict_all(self.model, batches if unseen else ())
        apart = _count_between(trained, ticks - MARGIN, ticks + MARGIN + 1) == 0
        return self._within(unseen, ticks[apart], guesses[apart])

    def by_folds(
        self, recording: str, episodes: Sequence[ReferenceEpisode]
    ) -> ReferencePredictions:
        """Return the cross-validation's predictions for the calibration frames in the episodes."""
        if self.held_out is None:
            return ReferencePredictions.join([])
        frames = self._frames_of(recording)
        frames = frames[self.held_out[frames, 0] != NO_LABEL]
        return self._within(episodes, self.calibration.ticks[frames], self.held_out[frames])

    def _within(
        self, episodes: Sequence[ReferenceEpisode], ticks: IntArray, guesses: IntArray
    ) -> ReferencePredictions:
        _, truth = episode_labels(ticks, episodes, self.model.labels)
        takes = np.searchsorted(sorted(episode.start for episode in episodes), ticks, "right")
        known, obscured = truth != NO_LABEL, guesses[:, 0] == OBSCURED
        scored = known & ~obscured
        missing = int(np.sum(known & obscured))
        return ReferencePredictions(truth[scored], guesses[scored], takes[scored], missing)

    def _frames_of(self, recording: str) -> IntArray:
        own = [i for i, s in enumerate(self.calibration.segments) if s.recording == recording]
        return np.flatnonzero(np.isin(self.calibration.segment_of, own))


def _count_between(ticks: IntArray, start: IntArray | int, end: IntArray | int) -> IntArray:
    return np.asarray(np.searchsorted(ticks, end) - np.searchsorted(ticks, start))
