"""Episodes: stretches in which one expression shows for long enough to count."""

from dataclasses import dataclass
from statistics import multimode

import numpy as np
from numpy.typing import NDArray

from engine.labels import NEUTRAL
from engine.runs import runs_of
from engine.types import BoolArray, FloatArray, IntArray

MIN_TICKS = 3
"""The fewest ticks of an expression that make an episode."""
FLICKER = 2
"""The most ticks of another label, or of no face, that an episode can bridge."""
MAX_BLINK_TICKS = 6
"""The longest blink in ticks, with closing and opening. A longer closure is an expression."""
_ABSENCE = 10
"""The gap, in ticks, above which the face is taken to have left and come back."""
_MOVING = 6
"""Ticks on each side of an absence in which the face is moving, and so blurred."""


@dataclass(frozen=True)
class Episode:
    """A stretch of one expression. Times are ticks, and `end` is exclusive."""

    label: str
    start: int
    end: int
    peak: int
    peak_intensity: float
    status: str  # that of most of its frames


def find_episodes(
    ticks: IntArray,
    labels: NDArray[np.object_],
    intensity: FloatArray,
    status: NDArray[np.object_],
    eyes_shut: BoolArray,
) -> list[Episode]:
    """Return the episodes in a recording, given one value for each face, in order of time.

    Episodes never overlap, and neutral faces make none.
    """
    shut = ticks[eyes_shut]
    blinking = np.isin(ticks, np.concatenate([shut - 1, shut, shut + 1]))
    absences, steps = np.diff(ticks) > _ABSENCE, np.arange(_MOVING)
    moving = np.isin(ticks, [ticks[:-1][absences, None] - steps, ticks[1:][absences, None] + steps])
    in_blink = in_blinks(ticks, eyes_shut)
    candidates = []
    for label in set(labels) - {NEUTRAL}:
        own = np.flatnonzero(labels == label)
        own_ticks = ticks[own]
        for start, end in runs_of(own_ticks, bridge=FLICKER):
            frames = own[slice(*np.searchsorted(own_ticks, (start, end)))]
            counted = frames if end - start > MAX_BLINK_TICKS else frames[~blinking[frames]]
            if np.sum(~moving[counted]) >= MIN_TICKS and 2 * len(frames) > end - start:
                candidates.append((start, label, frames))

    episodes: list[Episode] = []
    for _, label, frames in sorted(candidates, key=lambda candidate: candidate[0]):
        # Where two labels flicker into each other, the earlier keeps the overlap.
        frames = frames[ticks[frames] >= (episodes[-1].end if episodes else 0)]
        if len(frames) < MIN_TICKS or in_blink[frames].all():
            continue
        seen = frames[~in_blink[frames]]
        # Intensity is clipped at 1, so a peak may be a plateau: take its middle.
        highest = seen[intensity[seen] == intensity[seen].max()]
        peak = highest[len(highest) // 2]
        episodes.append(
            Episode(
                label=label,
                start=int(ticks[frames[0]]),
                end=int(ticks[frames[-1]]) + 1,
                peak=int(ticks[peak]),
                peak_intensity=float(intensity[peak]),
                status=min(multimode(status[frames])),  # ok wins a tie
            )
        )
    return episodes


def in_blinks(ticks: IntArray, eyes_shut: BoolArray) -> BoolArray:
    """Return a mask of the faces in a blink, with the ticks just before and after it."""
    found = np.zeros(len(ticks), bool)
    for start, end in runs_of(ticks[eyes_shut]):
        if end - start + 2 <= MAX_BLINK_TICKS:
            found[slice(*np.searchsorted(ticks, (start - 1, end + 1)))] = True
    return found


def unfamiliar_stretches(ticks: IntArray) -> list[tuple[int, int]]:
    """Return (start, end) of the runs of unfamiliar `ticks` long enough to add to calibration."""
    return [(a, b) for a, b in runs_of(ticks, bridge=FLICKER) if b - a > MAX_BLINK_TICKS]
