"""A model's predictions for a run of faces."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from engine.records import ByTick
from engine.types import BoolArray, FloatArray, IntArray

METHODS = ("femap", "svm", "gpso")


@dataclass(frozen=True)
class Predictions(ByTick):
    """A model's predictions, one for each tick that has a face. All arrays share axis 0.

    Attributes:
        ticks: (n,) ascending.
        scores: (n, methods, labels) in the order of `METHODS`; a method's scores sum to 1.
        cells: (n,) the FEMap's winner, counted row by row.
        intensity: (n,) from 0 at neutral to 1 at this person's apex.
        unfamiliar: (n,) True where the face resembles nothing in calibration.
        eyes_shut: (n,) True where the eyes are shut.
        intensities: (n, labels) each label's own, not clipped; 0 for neutral. It has no columns
            where a model gave only the overall one.
        obscured: (n,) True where the face is covered, or turned too far for its label to be told.
    """

    scores: FloatArray
    cells: IntArray
    intensity: FloatArray
    unfamiliar: BoolArray
    eyes_shut: BoolArray
    intensities: FloatArray
    obscured: BoolArray

    @property
    def readable(self) -> BoolArray:
        return ~self.obscured

    def scores_of(self, method: str) -> FloatArray:
        """Return one method's scores, shape (n, labels)."""
        return self.scores[:, METHODS.index(method)]

    def labels(self, method: str) -> IntArray:
        """Return one method's best guesses, shape (n,), as indices into the model's labels."""
        return self.scores_of(method).argmax(axis=1)

    def between(self, start: int, end: int) -> Self:
        """Return the predictions from tick `start` up to, but not including, `end`."""
        return self.take(slice(*np.searchsorted(self.ticks, (start, end))))

    @classmethod
    def none(cls, labels: int) -> Self:
        """Return empty predictions, as for a recording without a face."""
        whole, flags = np.empty(0, np.int32), np.empty(0, bool)
        scores = np.empty((0, len(METHODS), labels), np.float32)
        return cls(whole, scores, whole, scores[:, 0, 0], flags, flags, scores[:, 0], flags)
