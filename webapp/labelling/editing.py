"""A rater's changes to a tree. Each is saved at once and can be undone."""

from typing import Any

from sqlalchemy import select

from engine import archive
from engine.categories import split_category
from engine.errors import InputError
from engine.features.space import FeatureSpace
from engine.presets import PRESETS
from webapp.database import db
from webapp.labelling.models import Category, Edit, Label, Tree
from webapp.labelling.nodes import category_from
from webapp.labelling.service import current_tree
from webapp.recordings.calibration import load_calibration
from webapp.studies.labels import use_label
from webapp.subjects.service import lock_subject

Changes = dict[Category, dict[str, Any]]


class Editor:
    """One rater at work on one tree. A rater of None is the command line."""

    def __init__(self, tree: Tree, rater_id: str | None) -> None:
        self.tree = tree
        self.rater_id = rater_id

    def label(self, category: Category, text: str) -> None:
        self._begin(category)
        name = use_label(self.tree.study, text)
        changes = {category: {"label": name, "excluded": False}}
        self._save("label", f"labelling {category.name} {name}", changes)

    def accept_suggestions(self) -> None:
        """Label what is still unlabelled. No label that someone chose is replaced."""
        self._begin()
        changes = {c: {"label": c.suggestion} for c in self.tree.unlabelled if c.suggestion}
        self._save("accept", "accepting the suggestions", changes)

    def exclude(self, category: Category, excluded: bool) -> None:
        self._begin(category)
        verb = "excluding" if excluded else "including"
        self._save("exclude", f"{verb} {category.name}", {category: {"excluded": excluded}})

    def split(self, category: Category) -> None:
        halves = [] if category.children else self._halves(category)
        self._begin(category)
        if not category.children:
            self.tree.nodes.extend(halves)
            db.session.flush()
        self._save("split", f"splitting {category.name}", {category: {"is_split": True}})

    def merge(self, category: Category) -> None:
        """Join a category and its sibling. They keep a label on which they agree."""
        self._begin(category)
        twin, parent = category.twin, category.parent
        if twin is None or parent is None:
            raise InputError(f"{category.name} has no unsplit sibling to merge with.")
        merged = {
            "is_split": False,
            "excluded": category.excluded and twin.excluded,
            "label": category.label if category.label == twin.label else None,
        }
        self._save("merge", f"merging {category.name} and {twin.name}", {parent: merged})

    def last_edit(self) -> Edit | None:
        query = select(Edit).filter_by(tree_id=self.tree.id, rater_id=self.rater_id)
        return db.session.scalar(query.order_by(Edit.created_at.desc()).limit(1))

    def undo(self) -> None:
        self._begin()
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
        halves = [
            category_from(
                node, category.path + turn, category.name + mark, calibration, tree.sources
            )
            for node, turn, mark in zip(nodes, "01", "ab", strict=True)
        ]
        for half in halves:
            half.suggestion = half.suggestion or category.label
        return halves

    def _begin(self, category: Category | None = None) -> None:
        subject = self.tree.subject
        lock_subject(subject.id)
        if current_tree(subject) is not self.tree:
            raise InputError("The categories were found again in the meantime. Here they are.")
        if category and category not in self.tree.categories:
            raise InputError(f"{category.name} has just been split or merged.")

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

    def _relabel(self, category: Category, name: str | None) -> str | None:
        own = next((label for label in category.labels if label.rater_id == self.rater_id), None)
        if own:
            category.labels.remove(own)
        if name:
            category.labels.append(Label(rater_id=self.rater_id, name=name))
        return own.name if own else None
