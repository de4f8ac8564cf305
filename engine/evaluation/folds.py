"""Cross-validation folds. Neighbouring frames are near copies, so a take is never divided."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise
from typing import Literal

import numpy as np

from engine.calibration import Calibration
from engine.evaluation.truth import GroundTruth
from engine.runs import runs_of
from engine.types import BoolArray, IntArray

FOLDS = 4
MARGIN = 5
"""Ticks on each side of a held-out piece that its fold does not train on."""
MIN_TICKS = 3
"""The fewest frames that count as an expression or as a rest."""
MIN_BLOCK_TICKS = 15

Kind = Literal["recordings", "repetitions", "blocks"]


@dataclass(frozen=True, eq=False)
class Piece:
    """Consecutive frames of one recording, and the labels that they show."""

    kind: Kind
    frames: IntArray
    shows: frozenset[int]


def plan_folds(calibration: Calibration, truth: GroundTruth, neutral: int) -> list[list[Piece]]:
    """Return the pieces that each fold holds out. Every label stays in every fold's training."""
    pieces = list(_Cutter(calibration, truth, neutral).pieces())
    loads: list[Counter[int]] = [Counter() for _ in range(FOLDS)]
    fold_of: dict[Piece, int] = {}
    for piece in pieces:
        main = _main(piece.shows, neutral)
        fold_of[piece] = int(np.argmin([sum(load[label] for label in main) for load in loads]))
        loads[fold_of[piece]].update(main)

    for label in sorted({label for piece in pieces for label in piece.shows}):
        showing = [piece for piece in pieces if label in piece.shows]
        if len({fold_of.get(piece) for piece in showing}) == 1:
            fold_of.pop(showing[0], None)
    folds = [[piece for piece in fold_of if fold_of[piece] == fold] for fold in range(FOLDS)]
    return [fold for fold in folds if fold]


def training_frames(calibration: Calibration, fold: list[Piece]) -> BoolArray:
    """Return a mask of the frames outside the fold's pieces and their margins."""
    kept, ticks = np.ones(len(calibration), bool), calibration.ticks
    for piece in fold:
        first, last = piece.frames[[0, -1]]
        near = np.arange(max(first - MARGIN, 0), min(last + MARGIN + 1, len(kept)))
        same = calibration.recording_of[near] == calibration.recording_of[first]
        close = (ticks[near] >= ticks[first] - MARGIN) & (ticks[near] <= ticks[last] + MARGIN)
        kept[near[same & close]] = False
    return kept


def _main(shows: frozenset[int], neutral: int) -> frozenset[int]:
    """Return the labels that a piece is stratified by: neutral only if it shows nothing else."""
    return shows - {neutral} or shows


@dataclass(frozen=True)
class _Cutter:
    calibration: Calibration
    truth: GroundTruth
    neutral: int

    def pieces(self) -> Iterator[Piece]:
        """Yield each recording whole if other recordings have its labels too, or else in parts."""
        recording_of = self.calibration.recording_of
        parts = np.split(np.arange(len(recording_of)), np.flatnonzero(np.diff(recording_of)) + 1)
        wholes = [piece for part in parts if (piece := self._piece("recordings", part)).shows]
        counts = Counter(label for whole in wholes for label in _main(whole.shows, self.neutral))
        for whole in wholes:
            if all(counts[label] > 1 for label in _main(whole.shows, self.neutral)):
                yield whole
                continue
            cut = self._blocks if whole.shows == {self.neutral} else self._repetitions
            some = [piece for piece in cut(whole.frames) if piece.shows]
            yield from some if len(some) > 1 else [whole]

    def _piece(self, kind: Kind, frames: IntArray) -> Piece:
        counts = np.bincount(self.truth.labels[frames[self.truth.clear[frames]]])
        shows = np.flatnonzero(counts >= min(MIN_TICKS, len(frames)))
        return Piece(kind, frames, frozenset(shows.tolist()))

    def _blocks(self, frames: IntArray) -> list[Piece]:
        count = np.clip(len(frames) // MIN_BLOCK_TICKS, 1, FOLDS)
        return [self._piece("blocks", block) for block in np.array_split(frames, count)]

    def _repetitions(self, frames: IntArray) -> list[Piece]:
        """Cut in the middle of each rest, and between segments that lie well apart."""
        labels, clear = self.truth.labels[frames], self.truth.clear[frames]
        resting = np.flatnonzero(clear & (labels == self.neutral))
        expressing = runs_of(np.flatnonzero(clear & (labels != self.neutral)))
        takes = [(start, end) for start, end in expressing if end - start >= MIN_TICKS]
        gaps = [(before[1], after[0]) for before, after in pairwise(takes)]
        rests = [resting[slice(*np.searchsorted(resting, gap))] for gap in gaps]
        cuts = [rest[len(rest) // 2] for rest in rests if len(rest) >= MIN_TICKS]

        apart = np.diff(self.calibration.ticks[frames]) > 2 * MARGIN
        cuts += list(np.flatnonzero(apart & (np.diff(self.calibration.segment_of[frames]) > 0)) + 1)
        return [self._piece("repetitions", part) for part in np.split(frames, sorted(set(cuts)))]
