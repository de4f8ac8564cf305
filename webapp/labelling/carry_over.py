"""Handing what people decided from one tree to the next, frame by frame."""

from collections import Counter, defaultdict
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import NamedTuple, Self

import numpy as np

from engine import archive
from engine.calibration import Calibration
from engine.categories.decisions import NEW, Group
from engine.types import BoolArray, IntArray
from webapp.labelling.models import Category, Label, LabelKind, Tree
from webapp.messages import counted
from webapp.recordings.calibration import Source
from webapp.recordings.takes import Takes

AGREEMENT = 0.8
"""The share of a category's earlier frames on which a suggestion must have been accepted."""
OVERLAP = 0.5
"""The share of its frames that must have been in the earlier tree, for that to carry over."""


class LabelValues(NamedTuple):
    """A label as plain values, under the names of its columns."""

    rater_id: str | None
    kind: str
    name: str
    created_at: datetime


@dataclass(frozen=True)
class CategorySnapshot:
    """A copy of a category, since people may edit it while the next tree is grown."""

    id: str
    name: str
    path: str
    suggestion: str | None
    label: str | None
    by_hand: bool
    excluded: bool
    labels: tuple[LabelValues, ...]  # that people gave, oldest first
    accepted: LabelValues | None

    @classmethod
    def of(cls, c: Category) -> Self:
        given = [LabelValues(x.rater_id, x.kind, x.name, x.created_at) for x in c.labels]
        own = tuple(x for x in given if x.kind != LabelKind.ACCEPTED)
        accepted = next((x for x in given if x not in own), None)
        return cls(
            c.id, c.name, c.path, c.suggestion, c.label, c.by_hand, c.excluded, own, accepted
        )

    @property
    def is_decided(self) -> bool:
        return self.by_hand or self.excluded or bool(self.labels)

    @property
    def stays_whole(self) -> bool:
        """Whether a person shaped it, or rated it blind: a change would alter kappa's sample."""
        return self.by_hand or any(x.kind == LabelKind.BLIND for x in self.labels)

    @property
    def decisions(self) -> str:
        names = " and ".join(dict.fromkeys(f"“{x.name}”" for x in self.labels))
        parts = ("split or merged by hand" * self.by_hand, names and f"labelled {names}")
        return ", ".join(filter(None, (*parts, "excluded" * self.excluded)))


def snapshot(tree: Tree | None) -> list[CategorySnapshot]:
    return [CategorySnapshot.of(category) for category in tree.categories] if tree else []


def origins_in(old: Tree | None, sources: Sequence[Source], calibration: Calibration) -> IntArray:
    """For each frame of `calibration`, the number of its category in `old`, or `NEW`."""
    was_in: dict[Hashable, int] = {}
    if old:
        index = archive.unpack(old.frame_index)
        keys = list(_frame_keys(old.sources, index["source"], index["tick"]))
        for number, category in enumerate(old.categories):
            was_in |= {keys[frame]: number for frame in category.arrays["frames"]}
    new_keys = _frame_keys(sources, calibration.segment_of, calibration.ticks)
    return np.array([was_in.get(key, NEW) for key in new_keys])


def _frame_keys(sources: Sequence[Source], owners: IntArray, ticks: IntArray) -> Iterator[Hashable]:
    """Keys that identify a frame across trees, and across readings of the same face."""
    for owner, tick in zip(owners.tolist(), ticks.tolist(), strict=True):
        yield sources[owner]["recording"], sources[owner]["face"], tick


def retaken_frames(
    old: Tree | None, sources: Sequence[Source], takes: dict[str, Takes], calibration: Calibration
) -> BoolArray:
    """Which frames have entered or left a take since `old`, by a person's correction."""
    moved = np.zeros(len(calibration), bool)
    if old is None:
        return moved
    corrected = {source["recording"]: source.get("takes") for source in old.sources}
    for number, source in enumerate(sources):
        id_, own = source["recording"], calibration.segment_of == number
        if id_ in old.takes and id_ in takes and source.get("takes") != corrected[id_]:
            ticks = calibration.ticks[own]
            moved[own] = _within(old.takes[id_], ticks) != _within(takes[id_], ticks)
    return moved


def _within(takes: Takes, ticks: IntArray) -> BoolArray:
    return np.searchsorted(np.ravel(takes), ticks, side="right") % 2 == 1


def release(earlier: Sequence[CategorySnapshot], origins: IntArray, retaken: BoolArray) -> IntArray:
    """Retaken frames count as new, or an earlier label would undo the correction.

    Excluded frames stay excluded.
    """
    kept = [number for number, each in enumerate(earlier) if not each.excluded]
    return np.where(retaken & np.isin(origins, kept), NEW, origins)


def groups_of(earlier: Sequence[CategorySnapshot]) -> list[Group]:
    alike: dict[Hashable, list[int]] = defaultdict(list)
    for number, each in enumerate(earlier):
        if each.is_decided:
            verdict = each.excluded, tuple((x.rater_id, x.kind, x.name) for x in each.labels)
            alike[each.id if each.stays_whole else verdict].append(number)
    return [
        # A recording made to replace excluded frames must not be excluded with them.
        Group(tuple(numbers), first.path, whole=first.stays_whole, closed=first.excluded)
        for numbers in alike.values()
        for first in [earlier[numbers[0]]]
    ]


def carry_over(
    earlier: Sequence[CategorySnapshot], origins: IntArray, new: Tree, retaken: BoolArray
) -> list[str]:
    """Copy labels and exclusions to `new`. Returns notices of what could not be copied."""
    before, origins = Counter(origins.tolist()), release(earlier, origins, retaken)
    placed = origins[np.concatenate([category.arrays["frames"] for category in new.categories])]
    left, kept = Counter(origins.tolist()), Counter(placed.tolist())
    notices = [
        f"The earlier {each.name} ({each.decisions}) {loss}."
        for n, each in enumerate(earlier)
        if each.is_decided and (loss := _loss(left[n], kept[n], before[n] - left[n]))
    ]
    for category in new.categories:
        frames = category.arrays["frames"]
        shares = Counter(earlier[n] for n in origins[frames] if n != NEW)
        if not shares:
            continue
        main = shares.most_common(1)[0][0]
        category.by_hand, category.excluded = main.by_hand, main.excluded
        given = [*_accepted(category, shares, bool(retaken[frames].any())), *main.labels]
        category.labels = [Label(**each._asdict()) for each in given]
        is_renamed = category.suggestion not in (None, main.label, main.suggestion)
        if main.labels and main.label and is_renamed and not main.excluded:
            notices.append(
                f"The earlier {main.name} keeps its label “{main.label}”, though its recordings "
                f"now suggest “{category.suggestion}”."
            )
    return notices


def _loss(left: int, kept: int, released: int) -> str | None:
    """From a category's frames that are `left` in the calibration, and `kept` in a category."""
    if released:
        return f"gave up {counted(released, 'frame')} to the corrected takes"
    if not left:
        return "could not carry over: none of its frames is in the calibration any more"
    # Every category of an expression loses some of its ramps, which overrules nobody.
    if kept < OVERLAP * left:
        return (
            f"lost {left - kept:,} of its {counted(left, 'frame')}, which are neither rest nor "
            "apex and so in no category. Mark them as a take if they show an expression"
        )
    return None


def _accepted(
    category: Category, shares: Counter[CategorySnapshot], is_retaken: bool
) -> list[LabelValues]:
    """An accepted suggestion does not outlive a correction of the recording's expression.

    It does outlive one of the takes, however many frames that adds: a person has seen those.
    """
    for given in (each.accepted for each, _ in shares.most_common() if each.accepted):
        frames = sum(n for e, n in shares.items() if e.accepted and e.accepted.name == given.name)
        if (is_retaken and category.suggestion == given.name) or (
            category.suggestion in (None, given.name)
            and frames >= AGREEMENT * shares.total()
            and shares.total() >= OVERLAP * category.frame_count
        ):
            return [given]
    return []
