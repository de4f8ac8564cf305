"""Episodes: stretches in which one expression shows for long enough to count."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from engine.labels import NEUTRAL
from engine.predictions import Predictions
from engine.runs import runs_of
from engine.types import BoolArray

MIN_TICKS = 3
"""Ticks of an expression that make an episode."""
FLICKER = 2
"""Ticks of anything else, or of no face, that do not end one."""
MAX_BLINK_TICKS = 6
"""Ticks, with the lids' way down and up. Eyes that stay shut for longer are an expression."""


@dataclass(frozen=True)
class Episode:
    """Times are ticks, with `end` just past the last."""

    label: str
    start: int
    end: int
    peak: int
    peak_intensity: float
    unfamiliar: bool  # on most of its frames, so that the label is only the best guess


def find_episodes(predictions: Predictions, method: str, labels: Sequence[str]) -> list[Episode]:
    """In order of time, and never overlapping. Neutral makes none."""
    guesses = predictions.labels(method)
    shut = predictions.ticks[predictions.eyes_shut]
    blinking = np.isin(predictions.ticks, np.concatenate([shut - 1, shut, shut + 1]))
    in_blink = np.zeros(len(predictions), bool)
    for start, end in runs_of(shut):
        if end - start + 2 <= MAX_BLINK_TICKS:
            in_blink[slice(*np.searchsorted(predictions.ticks, (start - 1, end + 1)))] = True
    candidates = []
    for number, label in enumerate(labels):
        own = np.flatnonzero(guesses == number) if label != NEUTRAL else np.empty(0, int)
        ticks = predictions.ticks[own]
        for start, end in runs_of(ticks, bridge=FLICKER):
            frames = own[slice(*np.searchsorted(ticks, (start, end)))]
            counted = frames if end - start > MAX_BLINK_TICKS else frames[~blinking[frames]]
            if len(counted) >= MIN_TICKS and 2 * len(frames) > end - start:
                candidates.append((start, label, frames))

    episodes: list[Episode] = []
    for _, label, frames in sorted(candidates, key=lambda candidate: candidate[0]):
        # Where two labels flicker into each other, the earlier keeps the overlap.
        frames = frames[predictions.ticks[frames] >= (episodes[-1].end if episodes else 0)]
        if len(frames) >= MIN_TICKS and not in_blink[frames].all():
            episodes.append(_episode(label, predictions.take(frames), in_blink[frames]))
    return episodes


def _episode(label: str, own: Predictions, in_blink: BoolArray) -> Episode:
    intensity = np.where(in_blink, -np.inf, own.intensity)
    # Intensity is clipped at 1, so a peak may be a plateau: take its middle.
    highest = np.flatnonzero(intensity == intensity.max())
    peak = highest[len(highest) // 2]
    return Episode(
        label=label,
        start=int(own.ticks[0]),
        end=int(own.ticks[-1]) + 1,
        peak=int(own.ticks[peak]),
        peak_intensity=float(own.intensity[peak]),
        unfamiliar=bool(own.unfamiliar.mean() > 0.5),
    )


def unfamiliar_stretches(predictions: Predictions) -> list[tuple[int, int]]:
    """The (start, end) ticks of what is worth adding to calibration."""
    stretches = runs_of(predictions.ticks[predictions.unfamiliar], bridge=FLICKER)
    return [(start, end) for start, end in stretches if end - start > MAX_BLINK_TICKS]
