"""A rater's changes to a tree. Each is saved at once and can be undone."""

from collections.abc import Sequence
from datetime import datetime
from typing import Any

from sqlalchemy import select

from engine.errors import InputError
from webapp.database import db, now
from webapp.jobs.kinds import Kind
from webapp.jobs.models import Job, State
from webapp.jobs.service import add_job
from webapp.labelling.models import Category, Edit, LabelKind, Tree
from webapp.labelling.service import (
    DECISIONS,
    check_seen,
    check_splittable,
    lock_tree,
    newer_work,
    pending_splits,
)
from webapp.studies.service import use_label

Changes = dict[Category, dict[str, Any]]

LABEL_KEYS = {"label": LabelKind.OPEN, "accepted": LabelKind.ACCEPTED}


def _given_now(name: str | None) -> tuple[str, str] | None:
    return (name, now().isoformat()) if name else None


class Editor:
    """Applies one rater's edits to a tree.

    `seen` is when the rater's page was made, which protects newer work by others. `rater_id` is
    None for a command.
    """

    def __init__(self, tree: Tree, rater_id: str | None, seen: datetime | None = None) -> None:
        self.tree = tree
        self.rater_id = rater_id
        self.seen = seen

    def label(self, category: Category, text: str) -> None:
        self._lock(category)
        name = use_label(self.tree.study, text)
        if category.excluded or category.label != name:
            self._check_seen(category)
        changes = {category: {"label": _given_now(name), "excluded": False}}
        self._save("label", f"labelling {category.name} {name}", changes)

    def accept_suggestions(self) -> None:
        """Give each unlabelled category its suggestion, which any person's label overrides."""
        lock_tree(self.tree)
        changes = {c: {"accepted": _given_now(c.suggestion)} for c in self.tree.suggested}
        self._save("accept", "accepting the suggestions", changes)

    def exclude(self, category: Category, excluded: bool) -> None:
        self._lock(category)
        if category.excluded != excluded:
            self._check_seen(category)
        verb = "excluding" if excluded else "including"
        self._save("exclude", f"{verb} {category.name}", {category: {"excluded": excluded}})

    def split(self, category: Category) -> None:
        """Split at once if the halves exist from an earlier split, and otherwise by a job."""
        self._lock(category)
        self._check_seen(category)
        if category.children:
            self.finish_split(category, [], now())
        else:
            check_splittable(category)
            options = {"category": category.id, "name": category.name, "rater": self.rater_id}
            add_job(Kind.SPLIT, self.tree.subject_id, None, **options)

    def finish_split(self, category: Category, halves: list[Category], asked: datetime) -> None:
        """Record a split, dated `asked` so that undo follows the order of the requests.

        The caller must hold the tree's lock.
        """
        self.tree.nodes.extend(halves)
        db.session.flush()
        changes: Changes = {half: {"by_hand": True} for half in category.children}
        changes[category] = {"is_split": True}
        self._record("split", f"splitting {category.name}", changes, asked)

    def merge(self, category: Category) -> None:
        """Join a category and its sibling. They keep a label on which they agree."""
        self._lock(category)
        twin, parent = category.twin, category.parent
        if twin is None or parent is None:
            raise InputError(f"{category.name} has no unsplit sibling to merge with.")
        self._lock(twin)
        self._check_seen(parent)
        if category.excluded != twin.excluded:
            out = category if category.excluded else twin
            raise InputError(
                f"{out.name} is excluded, and a merge would train on it again. Include it first, "
                "or exclude both."
            )
        shared = _given_now(category.label if category.label == twin.label else None)
        is_own = bool(category.given_labels or twin.given_labels)
        merged = {
            "is_split": False,
            "by_hand": True,
            "excluded": category.excluded,
            "label": shared if is_own else None,
            "accepted": None if is_own else shared,
        }
        self._save("merge", f"merging {category.name} and {twin.name}", {parent: merged})

    def last_step(self) -> Edit | Job | None:
        """Return the step that an undo would take back: an edit, or a split still under way."""
        query = select(Edit).filter_by(tree_id=self.tree.id, rater_id=self.rater_id)
        steps: list[Edit | Job] = [
            *db.session.scalars(query.order_by(Edit.created_at.desc()).limit(1)),
            *(j for j in pending_splits(self.tree).values() if j.options["rater"] == self.rater_id),
        ]
        return max(steps, key=lambda step: step.created_at, default=None)

    def undo(self) -> str | None:
        """Undo the rater's last step, or return the reason why it must stay.

        Either way, the next undo takes back the step before it.
        """
        lock_tree(self.tree)
        step = self.last_step()
        if isinstance(step, Job):
            # Mark it done, because a cancelled job would stay on the page as a failure.
            step.state, step.message, step.finished_at = State.DONE, "It was undone.", now()
        elif step:
            db.session.delete(step)
            if work := self._overruled_by_undoing(step):
                return (
                    f"Your {step.description} stays, since undoing it would overrule {work}. "
                    "The next undo takes back the step before it."
                )
            for node in self.tree.nodes:
                self._apply(node, step.before.get(node.id, {}))
        return None

    def _overruled_by_undoing(self, edit: Edit) -> str | None:
        """Describe someone else's newer work that undoing `edit` would overrule, or return None.

        Labels need no check: each rater has their own, and they keep their times.
        """
        for node in self.tree.nodes:
            before = edit.before.get(node.id, {})
            for key, kinds in (
                ("is_split", (*DECISIONS, LabelKind.BLIND)),
                ("excluded", DECISIONS),
            ):
                if before.get(key, getattr(node, key)) != getattr(node, key) and (
                    work := newer_work(node, self.rater_id, edit.created_at, kinds)
                ):
                    return work
        return None

    def _lock(self, category: Category) -> None:
        lock_tree(self.tree, category)
        if category.id in pending_splits(self.tree):
            raise InputError(f"{category.name} is being split. Its halves will be here shortly.")

    def _check_seen(self, category: Category) -> None:
        check_seen(category, self.rater_id, self.seen)

    def _save(self, kind: str, description: str, changes: Changes) -> None:
        if changes:
            self._record(kind, description, changes, now())

    def _record(self, kind: str, description: str, changes: Changes, when: datetime) -> None:
        db.session.add(
            Edit(
                tree_id=self.tree.id,
                rater_id=self.rater_id,
                kind=kind,
                description=description,
                before={c.id: self._apply(c, new) for c, new in changes.items()},
                created_at=when,
            )
        )

    def _apply(self, category: Category, values: dict[str, Any]) -> dict[str, Any]:
        """Set the values, and return what they replace."""
        before: dict[str, Any] = {}
        for key, value in values.items():
            if key in LABEL_KEYS:
                before[key] = self._relabel(category, LABEL_KEYS[key], value)
            else:
                before[key] = getattr(category, key)
                setattr(category, key, value)
        return before

    def _relabel(
        self, category: Category, kind: LabelKind, label: Sequence[str] | None
    ) -> Sequence[str] | None:
        """Set the rater's label from a (name, time) pair, and return the pair that it replaces.

        Labels keep their original time, so that an undo does not outrank later decisions.
        """
        name, when = (label[0], datetime.fromisoformat(label[1])) if label else (None, None)
        old = category.set_label(self.rater_id, kind, name, when)
        return (old.name, old.created_at.isoformat()) if old else None
