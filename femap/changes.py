"""What would change in a recording's results with another model."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from engine.types import BoolArray
from engine.video.ticks import RATE
from femap.analysis import LABEL, PER_FACE, Analysis, intensity_column

MAX_CHANGED_SHARE = 0.1
"""The largest share of the time with a face that may change, for a change to count as small."""
MAX_LABEL_SHARE = 0.5
"""The same limit for each label's own time. A rare label may vanish while little else changes."""
MIN_TICKS = RATE
"""The fewest changed ticks that can exceed either of those limits."""
MAX_STRETCH_SHARE = 1 / 3
"""The largest share of its recording that a taught stretch may cover and be expected to change."""
MAX_INTENSITY_CHANGE = 0.2
"""The most that the peak intensity of an untaught episode may change, for a small change."""

_READ = ("ok", "unfamiliar", "obscured")


@dataclass(frozen=True)
class Changes:
    """How two analyses of a recording differ, by the FEMap method. Times are in ticks.

    Attributes:
        compared: with the subject's face in view.
        changed: whose label or status changes, other than as it was taught.
        as_taught: that get a label which was just taught, having been unfamiliar or taught as it.
        times: for each label, and each status without one, its time (before, after).
        upset: the labels that lose or gain much of their time, other than as it was taught.
        rescaled: by label, the peak intensity (before, after) of the untaught episode in which it
            changes most, if that is much.
    """

    compared: int
    changed: int
    as_taught: int
    times: dict[str, tuple[int, int]]
    upset: list[str]
    rescaled: dict[str, tuple[float, float]]

    @property
    def share(self) -> float:
        return self.changed / max(self.compared, 1)

    @property
    def is_large(self) -> bool:
        return bool(self.rescaled) or self.has_other_labels

    @property
    def has_other_labels(self) -> bool:
        return bool(self.upset) or (self.share > MAX_CHANGED_SHARE and self.changed >= MIN_TICKS)


def compare_analyses(
    before: Analysis,
    after: Analysis,
    taught: Collection[str] = (),
    stretches: Iterable[tuple[int, int, str]] = (),
) -> Changes:
    """Compare two analyses of one whole recording.

    Args:
        taught: the labels that have new calibration. Those that `before` lacks need not be named.
        stretches: the (start, end, label) of this recording that are new to the calibration.
    """
    old, new = _outcomes(before), _outcomes(after)
    compared = np.isin(before.status, _READ) | np.isin(after.status, _READ)
    taught = {*taught, *(label for label in after.labels if label not in before.labels)}
    expected = (before.status == "unfamiliar") & np.isin(new, list(taught))
    is_taught = np.zeros(len(new), bool)
    for start, end, label in stretches:
        if end - start <= MAX_STRETCH_SHARE * len(new):
            expected[start:end] |= new[start:end] == label
            is_taught[start:end] = True
    differs = compared & (old != new)
    changed = differs & ~expected

    labels = list(dict.fromkeys([*before.labels, *after.labels]))
    times = {name: (_ticks(old, name), _ticks(new, name)) for name in (*labels, *_READ[1:])}
    upset = []
    for label in labels:
        shift = abs(_ticks(new[changed], label) - _ticks(old[changed], label))
        if shift >= MIN_TICKS and shift > MAX_LABEL_SHARE * max(times[label]):
            upset.append(label)
    return Changes(
        compared=int(compared.sum()),
        changed=int(changed.sum()),
        as_taught=int((differs & expected).sum()),
        times={name: both for name, both in times.items() if any(both)},
        upset=upset,
        rescaled=_rescaled(before, after, is_taught),
    )


def _rescaled(
    before: Analysis, after: Analysis, is_taught: BoolArray
) -> dict[str, tuple[float, float]]:
    tracks = [{c.name: a.by_tick(x) for c, x in a.tracks().items()} for a in (before, after)]
    shifts = []
    for episode in before.episodes("femap"):
        name, span = intensity_column(episode.label).name, slice(episode.start, episode.end)
        if episode.status == "ok" and all(name in t for t in tracks) and not is_taught[span].any():
            old, new = (float(np.fmax.reduce(track[name][span])) for track in tracks)
            if abs(new - old) > MAX_INTENSITY_CHANGE:
                shifts.append((abs(new - old), episode.label, (old, new)))
    return {label: peaks for _, label, peaks in sorted(shifts)}


def _outcomes(analysis: Analysis) -> NDArray[np.object_]:
    """Return each tick's label if its status is ok, and otherwise its status."""
    labels = analysis.by_tick(PER_FACE[LABEL](analysis, "femap"), None, object)
    return np.where(analysis.status == "ok", labels, analysis.status)


def _ticks(outcomes: NDArray[np.object_], name: str) -> int:
    return int(np.count_nonzero(outcomes == name))
