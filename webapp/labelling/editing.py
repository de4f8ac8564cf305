"""A rater's changes to a tree. Each is saved at once and can be undone."""

from collections.abc import Sequence
from datetime import datetime
from typing import Any

from sqlalchemy import select

from engine import archive
from engine.categories import split_category
from engine.errors import InputError
from engine.features.space import FeatureSpace
from engine.presets import PRESETS
from webapp.database import db, now
from webapp.labelling.models import Category, Edit, LabelKind, Tree
from webapp.labelling.nodes import categories_from
from webapp.labelling.service import lock_tree
from webapp.recordings.calibration import load_calibration
from webapp.studies.labels import use_label

Changes = dict[Category, dict[str, Any]]


def _given_now(name: str | None) -> tuple[str, str] | None:
    return (name, now().isoformat()) if name else None


class Editor:
    """One rater at work on one tree. A rater of None accepts suggestions unseen."""

    def __init__(self, tree: Tree, rater_id: str | None) -> None:
        self.tree = tree
        self.rater_id = rater_id

    def label(self, category: Category, text: str) -> None:
        lock_tree(self.tree, category)
        name = use_label(self.tree.study, text)
        changes = {category: {"label": _given_now(name), "excluded": False}}
        self._save("label", f"labelling {category.name} {name}", changes)

    def accept_suggestions(self) -> None:
        """Label what is still unlabelled. No label that someone chose is replaced."""
        lock_tree(self.tree)
        changes = {c: {"label": _given_now(c.suggestion)} for c in self.tree.suggested}
        self._save("accept", "accepting the suggestions", changes)

    def exclude(self, category: Category, excluded: bool) -> None:
        lock_tree(self.tree, category)
        verb = "excluding" if excluded else "including"
        self._save("exclude", f"{verb} {category.name}", {category: {"excluded": excluded}})

    def split(self, category: Category) -> None:
        halves = [] if category.children else self._halves(category)
        lock_tree(self.tree, category)
        if not category.children:
            self.tree.nodes.extend(halves)
            db.session.flush()
        self._save("split", f"splitting {category.name}", {category: {"is_split": True}})

    def merge(self, category: Category) -> None:
        """Join a category and its sibling. They keep a label on which they agree."""
        lock_tree(self.tree, category)
        twin, parent = category.twin, category.parent
        if twin is None or parent is None:
            raise InputError(f"{category.name} has no unsplit sibling to merge with.")
        merged = {
            "is_split": False,
            "excluded": category.excluded and twin.excluded,
            "label": _given_now(category.label if category.label == twin.label else None),
        }
        self._save("merge", f"merging {category.name} and {twin.name}", {parent: merged})

    def last_edit(self) -> Edit | None:
        query = select(Edit).filter_by(tree_id=self.tree.id, rater_id=self.rater_id)
        return db.session.scalar(query.order_by(Edit.created_at.desc()).limit(1))

    def undo(self) -> None:
        lock_tree(self.tree)
        if edit := self.last_edit():
            for node in self.tree.nodes:
                self._apply(node, edit.before.get(node.id, {}))
            db.session.delete(edit)
        db.session.commit()

    def _halves(self, category: Category) -> list[Category]:
        tree = self.tree
        calibration = load_calibration(tree.sources)
        space = FeatureSpace.from_arrays(archive.unpack(tree.space))
        frames = category.arrays["frames"]
        db.session.commit()
        nodes = split_category(calibration, space, frames, PRESETS[tree.preset], tree.seed)
        placed = [
            (node, category.path + turn, category.name + mark)
            for node, turn, mark in zip(nodes, "01", "ab", strict=True)
        ]
        halves = categories_from(placed, calibration, tree.sources)
        for half in halves:
            half.suggestion = half.suggestion or category.label
        return halves

    def _save(self, kind: str, description: str, changes: Changes) -> None:
        before = {category.id: self._apply(category, new) for category, new in changes.items()}
        if changes:
            db.session.add(
                Edit(
                    tree_id=self.tree.id,
                    rater_id=self.rater_id,
                    kind=kind,
                    description=description,
                    before=before,
                )
            )
        db.session.commit()

    def _apply(self, category: Category, values: dict[str, Any]) -> dict[str, Any]:
        """Set the values, and return what they replace."""
        before: dict[str, Any] = {}
        for key, value in values.items():
            if key == "label":
                before[key] = self._relabel(category, value)
            else:
                before[key] = getattr(category, key)
                setattr(category, key, value)
        return before

    def _relabel(self, category: Category, label: Sequence[str] | None) -> Sequence[str] | None:
        """A label comes with its time, so that an undo does not outrank later decisions."""
        name, when = (label[0], datetime.fromisoformat(label[1])) if label else (None, None)
        old = category.set_label(self.rater_id, LabelKind.OPEN, name, when)
        return (old.name, old.created_at.isoformat()) if old else None
