"""Carrying people's decisions over from one category tree to the next, frame by frame."""

from collections import Counter, defaultdict
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from engine import archive
from engine.calibration import Calibration
from engine.categories.decisions import NEW, Group
from engine.labels import NEUTRAL
from engine.types import BoolArray, IntArray
from webapp.labelling.models import Category, Label, LabelKind, Tree
from webapp.messages import counted
from webapp.recordings.calibration import Source
from webapp.recordings.takes import Takes

AGREEMENT = 0.8
"""The share of a category's earlier frames that must agree to keep an accepted suggestion."""
OVERLAP = 0.5
"""The share of a category's frames that must be from the earlier tree to keep that suggestion."""


class LabelValues(NamedTuple):
    """A label as plain values, under the names of its columns."""

    rater_id: str | None
    kind: str
    name: str
    created_at: datetime
    blind_name: str | None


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
    labels: tuple[LabelValues, ...]  # those that people gave, oldest first
    accepted: LabelValues | None
    notice: str | None
    seen_by: tuple[str, ...]

    @classmethod
    def of(cls, c: Category) -> Self:
        given = [
            LabelValues(x.rater_id, x.kind, x.name, x.created_at, x.blind_name) for x in c.labels
        ]
        own = tuple(x for x in given if x.kind != LabelKind.ACCEPTED)
        accepted = next((x for x in given if x not in own), None)
        decided = c.suggestion, c.label, c.by_hand, c.excluded, own, accepted
        return cls(c.id, c.name, c.path, *decided, c.notice, tuple(c.seen_by))

    @property
    def is_decided(self) -> bool:
        return self.by_hand or self.excluded or bool(self.labels)

    @property
    def stays_whole(self) -> bool:
        """Whether the category must not be reshaped, because a person shaped it or rated it blind.

        Reshaping a rated category would change the sample that kappa is computed from.
        """
        return self.by_hand or self.is_rated

    @property
    def is_rated(self) -> bool:
        return any(x.kind == LabelKind.BLIND for x in self.labels)

    @property
    def decisions(self) -> str:
        names = " and ".join(dict.fromkeys(f"“{x.name}”" for x in self.labels))
        parts = ("split or merged by hand" * self.by_hand, names and f"labelled {names}")
        return ", ".join(filter(None, (*parts, "excluded" * self.excluded)))


def snapshot(tree: Tree | None) -> list[CategorySnapshot]:
    return [CategorySnapshot.of(category) for category in tree.categories] if tree else []


def origins_in(old: Tree | None, sources: Sequence[Source], calibration: Calibration) -> IntArray:
    """Return the number of each calibration frame's category in `old`, or `NEW` if it had none."""
    was_in: dict[Hashable, int] = {}
    if old:
        index = archive.unpack(old.frame_index)
        keys = list(_frame_keys(old.sources, index["source"], index["tick"]))
        for number, category in enumerate(old.categories):
            was_in |= {keys[frame]: number for frame in category.arrays["frames"]}
    new_keys = _frame_keys(sources, calibration.segment_of, calibration.ticks)
    return np.array([was_in.get(key, NEW) for key in new_keys])


def _frame_keys(sources: Sequence[Source], owners: IntArray, ticks: IntArray) -> Iterator[Hashable]:
    """Yield keys that identify each frame across trees, and across readings of the same face."""
    for owner, tick in zip(owners.tolist(), ticks.tolist(), strict=True):
        yield sources[owner]["recording"], sources[owner]["face"], tick


class Corrections(NamedTuple):
    """What people's corrections of the recordings have changed, for each frame."""

    showed: NDArray[np.object_]  # what it was said to show, if its recording was corrected
    shows: NDArray[np.object_]  # and what it is said to show now
    by_takes: BoolArray  # whether the two differ only because its takes were corrected


def corrections_since(
    old: Tree | None, sources: Sequence[Source], takes: dict[str, Takes], calibration: Calibration
) -> Corrections:
    found = Corrections(*(np.zeros(len(calibration), kind) for kind in (object, object, bool)))
    for number, source in enumerate(sources):
        id_, own = source["recording"], calibration.segment_of == number
        if not (old and (was := _source_at(old.sources, id_, source["start"]))):
            continue
        is_same = (was["expression"], was["pattern"]) == (source["expression"], source["pattern"])
        if not (is_same and was.get("takes") == source.get("takes")):
            ticks = calibration.ticks[own]
            found.showed[own] = _said(was, old.takes.get(id_), ticks)
            found.shows[own] = _said(source, takes.get(id_), ticks)
            found.by_takes[own] = (found.showed[own] != found.shows[own]) & is_same
    return found


def _source_at(sources: Sequence[Source], recording_id: str, tick: int) -> Source | None:
    own = (s for s in sources if s["recording"] == recording_id and s["start"] <= tick)
    return next((s for s in own if s["end"] is None or tick < s["end"]), None)


def _said(source: Source, takes: Takes | None, ticks: IntArray) -> NDArray[np.object_]:
    """Return what each frame is said to show: its recording's expression, or rest between takes."""
    said = np.full(len(ticks), source["expression"], object)
    if takes is not None:
        said[np.searchsorted(np.ravel(takes), ticks, side="right") % 2 == 0] = NEUTRAL
    return said


def release(
    earlier: Sequence[CategorySnapshot], origins: IntArray, corrections: Corrections
) -> IntArray:
    """Return `origins` with corrected frames set to `NEW`, so no old label undoes a correction.

    Frames keep their category if it is excluded, or already has the label that they are now said to
    show. So do those of a category that was corrected as a whole, unless an editor's label only
    repeated the mistake.
    """
    origins, changed = origins.copy(), corrections.showed != corrections.shows
    for number, each in enumerate(earlier):
        own = origins == number
        corrected = own & changed & (corrections.shows != (each.label or ""))
        # No label can undo the correction, so the category can keep its shape.
        if each.label is None:
            corrected &= corrections.by_takes
        is_whole = corrected.sum() >= AGREEMENT * own.sum()
        repeats = each.labels and not each.is_rated and each.label in corrections.showed[corrected]
        if not each.excluded and (repeats or not is_whole):
            # If most of a category was mistaken, its remaining frames must lose its label too.
            is_mistaken = (corrected & ~corrections.by_takes).sum() > OVERLAP * own.sum()
            origins[own if is_mistaken else corrected] = NEW
    return origins


def groups_of(earlier: Sequence[CategorySnapshot]) -> list[Group]:
    """Group the categories that people decided alike. Those that must stay whole stay alone."""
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
    earlier: Sequence[CategorySnapshot], origins: IntArray, new: Tree, corrections: Corrections
) -> tuple[list[str], set[str]]:
    """Copy labels and exclusions to `new`, and note on its categories what could not be copied.

    Returns notices of decisions that no category has any frames of, and the ids of the earlier
    categories whose labels were copied.
    """
    released, successors = release(earlier, origins, corrections), dict[str, Category]()
    placed, reopened = Counter[int](), set[int]()
    for category in new.categories:
        frames = category.arrays["frames"]
        placed.update(released[frames].tolist())
        before = Counter(earlier[n] for n in origins[frames] if n != NEW)
        category.seen_by = sorted({id_ for each in before for id_ in each.seen_by})
        if shares := Counter(earlier[n] for n in released[frames] if n != NEW):
            main = shares.most_common(1)[0][0]
            _inherit(
                category,
                main,
                _accepted(category, shares, bool(corrections.by_takes[frames].any())),
            )
            successors[main.id] = category
        for number, count in Counter(origins[frames][released[frames] == NEW].tolist()).items():
            if number != NEW and (was := earlier[number]).is_decided:
                reopened.add(number)
                category.add_note(
                    f"{counted(count, 'frame')} here had been {was.decisions}. That no longer "
                    "holds for them, since their recording was corrected."
                )
    notices, had, left = [], Counter(origins.tolist()), Counter(released.tolist())
    for number, each in enumerate(earlier):
        if not each.is_decided:
            continue
        if each.id not in successors and not placed[number] and number not in reopened:
            notices.append(
                f"A category that was {each.decisions} could not carry over: none of its frames "
                "is in a category any more."
            )
        elif each.id in successors and number not in reopened and left[number] < had[number]:
            successors[each.id].add_note(
                f"It gave up {counted(had[number] - left[number], 'frame')}, since their "
                "recording was corrected."
            )
        # Every expression's category loses some onset and offset frames, so note only a large loss.
        elif each.id in successors and placed[number] < OVERLAP * left[number]:
            successors[each.id].add_note(
                f"It lost {counted(left[number] - placed[number], 'frame')} that are neither rest "
                "nor apex, and so in no category. Mark them as a take if they show an expression."
            )
    return notices, set(successors)


def _inherit(category: Category, main: CategorySnapshot, accepted: list[LabelValues]) -> None:
    category.by_hand, category.excluded = main.by_hand, main.excluded
    category.labels = [Label(**each._asdict()) for each in (*accepted, *main.labels)]
    if category.suggestion == main.suggestion and main.notice:
        category.add_note(main.notice)
    elif (
        main.labels
        and main.label
        and category.suggestion not in (None, main.label, main.suggestion)
    ):
        category.add_note(
            f"It keeps its label “{main.label}”, though its recordings now suggest "
            f"“{category.suggestion}”."
        )


def _accepted(
    category: Category, shares: Counter[CategorySnapshot], is_retaken: bool
) -> list[LabelValues]:
    """Return the accepted suggestion that carries over to a new category, as a list of 0 or 1.

    It does not survive a correction of the recording's expression. It does survive a correction of
    the takes, however many frames that adds, because a person has seen those frames.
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
