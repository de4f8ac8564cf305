"""How long and how often a category shows, and which stretches to watch as its examples."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from engine.episodes import FLICKER, MIN_TICKS
from engine.features.sampling import spread
from engine.runs import runs_of
from engine.types import IntArray
from engine.video.ticks import RATE

MAX_EXAMPLES = 4
MAX_EXAMPLE_TICKS = 20


class Example(NamedTuple):
    """A recording's ticks from `start` up to `end`, of which `tick` is typical of the category."""

    recording: str
    start: int
    end: int
    tick: int

    @property
    def start_s(self) -> float:
        return self.start / RATE

    @property
    def end_s(self) -> float:
        return self.end / RATE


class CategorySummary(NamedTuple):
    """A category's time, its number of episodes, and up to `MAX_EXAMPLES` that do not overlap."""

    seconds: float
    episodes: int
    examples: list[Example]


def summarize_category(
    recordings: Sequence[str],
    segments: IntArray,
    ticks: IntArray,
    typical: Sequence[tuple[str, int]],
) -> CategorySummary:
    """Summarize a category from its frames.

    Args:
        recordings: a name for the recording of each of the calibration's segments.
        segments, ticks: (frames,) where the category's frames lie.
        typical: the recording and tick of some of those frames, around which examples are cut.
    """
    names, owners = np.unique(recordings, return_inverse=True)
    runs = {
        str(names[number]): runs_of(np.unique(ticks[owners[segments] == number]), FLICKER)
        for number in np.unique(owners[segments])
    }
    episodes = sum(end - start >= MIN_TICKS for own in runs.values() for start, end in own)
    return CategorySummary(len(ticks) / RATE, episodes, _examples(runs, typical))


def _examples(
    runs: Mapping[str, Sequence[tuple[int, int]]], typical: Sequence[tuple[str, int]]
) -> list[Example]:
    """Cut examples from episodes, or from stray frames and stills where there are too few."""
    apart: list[Example] = []
    for recording, tick in typical:
        first, last = next(run for run in runs[recording] if run[0] <= tick < run[1])
        start = max(first, min(tick - MAX_EXAMPLE_TICKS // 2, last - MAX_EXAMPLE_TICKS))
        end = min(last, start + MAX_EXAMPLE_TICKS)
        if not any(e.recording == recording and e.start < end and start < e.end for e in apart):
            apart.append(Example(recording, start, end, tick))
    is_long = np.array([each.end - each.start >= MIN_TICKS for each in apart], bool)
    chosen = spread(np.flatnonzero(is_long), MAX_EXAMPLES).tolist()
    if room := MAX_EXAMPLES - len(chosen):
        chosen += spread(np.flatnonzero(~is_long), room).tolist()
    return [apart[number] for number in chosen]
