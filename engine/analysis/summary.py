"""How a stretch of a recording divides among the labels."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from engine.analysis.answers import Answers


@dataclass(frozen=True)
class Summary:
    """Counts of ticks. An unfamiliar frame counts toward no label and no intensity."""

    by_label: dict[str, int]
    unfamiliar: int
    no_face: int
    damaged: int
    intensity_by_label: dict[str, float]  # the mean, for the labels that occur

    @property
    def recognised(self) -> int:
        return sum(self.by_label.values())

    @property
    def ticks(self) -> int:
        return self.recognised + self.unfamiliar + self.no_face + self.damaged


def summarise(
    answers: Answers, method: str, labels: Sequence[str], ticks: int, damaged: int = 0
) -> Summary:
    """`ticks` is the stretch's length, with or without a face, and `damaged` are among them."""
    known = ~answers.unfamiliar
    guesses = answers.labels(method)[known]
    counts = np.bincount(guesses, minlength=len(labels)).tolist()
    totals = np.bincount(guesses, answers.intensity[known], minlength=len(labels)).tolist()
    return Summary(
        by_label=dict(zip(labels, counts, strict=True)),
        unfamiliar=int(answers.unfamiliar.sum()),
        no_face=ticks - len(answers) - damaged,
        damaged=damaged,
        intensity_by_label={
            label: total / count
            for label, total, count in zip(labels, totals, counts, strict=True)
            if count
        },
    )
