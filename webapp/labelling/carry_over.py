"""Handing labels and exclusions from one tree to the next, where the frames still agree."""

from collections import Counter
from collections.abc import Hashable, Iterable
from typing import TypeVar

from engine import archive
from webapp.labelling.models import Category, Label, LabelKind, Tree

AGREEMENT = 0.8
"""The share of a category's earlier frames that must have been given the same verdict."""
OVERLAP = 0.5
"""The share of its frames that must have been in the earlier tree at all."""

T = TypeVar("T", bound=Hashable)


def carry_over(old: Tree, new: Tree) -> None:
    old_keys, new_keys = _frame_keys(old), _frame_keys(new)
    was_in = {old_keys[f]: category for category in old.categories for f in _frames(category)}
    voices = {
        (label.rater_id, label.kind) for category in old.categories for label in category.labels
    }
    for category in new.categories:
        origins = Counter(was_in[key] for f in _frames(category) if (key := new_keys[f]) in was_in)
        if origins.total() < OVERLAP * category.frame_count:
            continue
        category.excluded = bool(_agreed((c.excluded, n) for c, n in origins.items()))
        carried = [label for voice in voices if (label := _carried_label(origins, *voice))]
        category.labels = sorted(carried, key=lambda label: label.created_at)
        if not _still_holds(category, origins):
            category.labels = [label for label in carried if label.kind == LabelKind.BLIND]


def _still_holds(category: Category, origins: Counter[Category]) -> bool:
    # A label that someone overruled on some of the frames must not come back by itself.
    if category.label != _agreed((c.label, n) for c, n in origins.items()):
        return False
    # Nor must an accepted suggestion outlive a correction of the recording's expression.
    was_suggested = _agreed((c.label == c.suggestion, n) for c, n in origins.items())
    return not was_suggested or category.suggestion in (None, category.label)


def _carried_label(origins: Counter[Category], rater_id: str | None, kind: str) -> Label | None:
    given = {
        c: label
        for c in origins
        for label in c.labels
        if (label.rater_id, label.kind) == (rater_id, kind)
    }
    name = _agreed((given[c].name if c in given else None, n) for c, n in origins.items())
    if name is None:
        return None
    when = max(label.created_at for label in given.values() if label.name == name)
    return Label(rater_id=rater_id, name=name, kind=kind, created_at=when)


def _agreed(votes: Iterable[tuple[T, int]]) -> T | None:
    tally: Counter[T] = Counter()
    for verdict, frames in votes:
        tally[verdict] += frames
    verdict, frames = tally.most_common(1)[0]
    return verdict if frames >= AGREEMENT * tally.total() else None


def _frames(category: Category) -> list[int]:
    return category.arrays["frames"].tolist()


def _frame_keys(tree: Tree) -> list[tuple[str, int]]:
    """What names each calibration frame across trees."""
    index = archive.unpack(tree.frame_index)
    pairs = zip(index["source"].tolist(), index["tick"].tolist(), strict=True)
    return [(tree.sources[source]["reading"], tick) for source, tick in pairs]
