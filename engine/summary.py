"""How a stretch of a recording divides among the labels."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from engine.predictions import Predictions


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

    def share(self, label: str) -> float | None:
        return pooled_share([self], label)


def pooled_share(summaries: Sequence[Summary], label: str) -> float | None:
    """A label's share of the time with a familiar face, or None if there was none.

    Time that was read by a model without this label is missing, not zero.
    """
    able = [summary for summary in summaries if label in summary.by_label]
    recognised = sum(summary.recognised for summary in able)
    return sum(summary.by_label[label] for summary in able) / recognised if recognised else None


def pooled_intensity(summaries: Sequence[Summary]) -> float | None:
    """The mean over the time with a familiar face, or None if there was none."""
    recognised = sum(summary.recognised for summary in summaries)
    total = sum(
        summary.by_label[label] * mean
        for summary in summaries
        for label, mean in summary.intensity_by_label.items()
    )
    return total / recognised if recognised else None


def summarise(
    predictions: Predictions, method: str, labels: Sequence[str], ticks: int, damaged: int = 0
) -> Summary:
    """`ticks` is the stretch's length, with or without a face, and `damaged` are among them."""
    known = ~predictions.unfamiliar
    guesses = predictions.labels(method)[known]
    counts = np.bincount(guesses, minlength=len(labels)).tolist()
    totals = np.bincount(guesses, predictions.intensity[known], minlength=len(labels)).tolist()
    return Summary(
        by_label=dict(zip(labels, counts, strict=True)),
        unfamiliar=int(predictions.unfamiliar.sum()),
        no_face=ticks - len(predictions) - damaged,
        damaged=damaged,
        intensity_by_label={
            label: total / count
            for label, total, count in zip(labels, totals, counts, strict=True)
            if count
        },
    )
