"""The tables of category trees, their categories, labels and edits."""

from collections.abc import Iterator
from datetime import datetime
from enum import StrEnum
from typing import Any

from sqlalchemy import JSON, BigInteger, false
from sqlalchemy.orm import Mapped, mapped_column, relationship

from engine import archive
from engine.types import Arrays
from webapp.database import Row, belongs_to, made_by_versions, now, refers_to
from webapp.recordings.calibration import Source
from webapp.recordings.takes import Takes
from webapp.studies.models import Study
from webapp.subjects.models import Subject


class Tree(Row):
    """One version of a subject's categories. The one chosen last is the current one."""

    __tablename__ = "tree"

    subject_id: Mapped[str] = belongs_to("subject")
    preset: Mapped[str]
    seed: Mapped[int] = mapped_column(BigInteger)
    chosen_at: Mapped[datetime] = mapped_column(default=now)
    sources: Mapped[list[Source]] = mapped_column(JSON)
    versions: Mapped[dict[str, int]] = made_by_versions()
    space: Mapped[bytes] = mapped_column(deferred=True)
    # For each calibration frame, its `source` (an index into `sources`) and its `tick`.
    frame_index: Mapped[bytes] = mapped_column(deferred=True)
    # The takes that the tree was grown with, by recording id.
    takes: Mapped[dict[str, Takes]] = mapped_column(JSON, default=dict, server_default="{}")
    reason: Mapped[str] = mapped_column(default="", server_default="")  # why it was made
    # Blind ratings of earlier versions' categories that this one lacks: (name, labels by rater).
    earlier_ratings: Mapped[list[Any]] = mapped_column(JSON, default=list, server_default="[]")
    # Messages about decisions that could not be carried over, kept until dismissed.
    notices: Mapped[list[str]] = mapped_column(JSON, default=list, server_default="[]")
    # Whether a face that it was made from was removed, along with its space, weights and pictures.
    is_withdrawn: Mapped[bool] = mapped_column(default=False, server_default=false())
    # The number of the last model trained on it, so that a removed model's number is not reused.
    last_model: Mapped[int | None]

    subject: Mapped[Subject] = relationship()
    nodes: Mapped[list["Category"]] = relationship(
        back_populates="tree", order_by="Category.path", cascade="all, delete", passive_deletes=True
    )

    @property
    def study(self) -> Study:
        return self.subject.study

    def node(self, path: str) -> "Category | None":
        return next((node for node in self.nodes if node.path == path), None)

    @property
    def root(self) -> "Category":
        return min(self.nodes, key=lambda node: node.path)

    @property
    def categories(self) -> list["Category"]:
        """The leaves, in the tree's order."""
        return list(self.root.leaves())

    @property
    def kept(self) -> list["Category"]:
        return [category for category in self.categories if not category.excluded]

    @property
    def unlabelled(self) -> list["Category"]:
        return [category for category in self.kept if category.label is None]

    @property
    def unsettled(self) -> list["Category"]:
        return [c for c in self.kept if c.is_disputed and not c.is_settled]

    @property
    def all_notices(self) -> list[str]:
        """The notices of the tree and of its categories, as a command prints them."""
        return [*self.notices, *(f"{c.name}: {c.notice}" for c in self.categories if c.notice)]

    @property
    def suggested(self) -> list["Category"]:
        """The kept categories that have a suggestion and no label from anyone."""
        return [category for category in self.kept if category.suggestion and not category.labels]


class Category(Row):
    """A node of a tree. Merging hides its children and deletes nothing, so it can be undone."""

    __tablename__ = "category"

    tree_id: Mapped[str] = belongs_to("tree")
    path: Mapped[str]  # the turns from the root, as 0s and 1s
    name: Mapped[str]
    is_split: Mapped[bool]
    excluded: Mapped[bool] = mapped_column(default=False)
    # Whether a person made it by a split or a merge, in this tree or an earlier one.
    by_hand: Mapped[bool] = mapped_column(default=False, server_default=false())
    # What moves in the face, in plain words. None for inner nodes, and for most categories of
    # earlier versions.
    units: Mapped[str | None]
    suggestion: Mapped[str | None]
    counts: Mapped[list[int]] = mapped_column(JSON)
    correlations: Mapped[list[float]] = mapped_column(JSON)
    # Typical frames, as (recording id, tick).
    examples: Mapped[list[tuple[str, int]]] = mapped_column(JSON)
    # Its `frames`, and its representatives' `weights` and JPEG `pictures`.
    packed: Mapped[bytes] = mapped_column(deferred=True)
    # For each recording, the (start, end) ticks of where it occurs.
    occurrences: Mapped[dict[str, list[tuple[int, int]]]] = mapped_column(JSON, deferred=True)
    note: Mapped[str | None]  # what became of earlier decisions about its frames
    noted_at: Mapped[datetime | None]
    # The accounts that have been shown other people's labels for it.
    seen_by: Mapped[list[str]] = mapped_column(JSON, default=list, server_default="[]")

    tree: Mapped[Tree] = relationship(back_populates="nodes")
    labels: Mapped[list["Label"]] = relationship(
        order_by="Label.created_at",
        cascade="all, delete-orphan",
        passive_deletes=True,
        lazy="selectin",
    )

    @property
    def study(self) -> Study:
        return self.tree.study

    @property
    def arrays(self) -> Arrays:
        return archive.unpack(self.packed)

    @property
    def frame_count(self) -> int:
        return sum(self.counts)

    @property
    def description(self) -> str:
        """The category's action units in plain words or, if it was merged, those of its parts."""
        if self.units:
            return self.units
        below = (node for node in self.tree.nodes if node.path.startswith(self.path))
        return " / ".join(dict.fromkeys(node.units for node in below if node.units))

    @property
    def notice(self) -> str | None:
        """The category's note, or None once a label or an exclusion has answered it."""
        is_answered = self.noted_at and any(x.created_at > self.noted_at for x in self.labels)
        return None if is_answered or self.excluded else self.note

    def add_note(self, text: str) -> None:
        self.note, self.noted_at = " ".join(filter(None, [self.notice, text])), now()

    @property
    def given_labels(self) -> list["Label"]:
        """The labels that people chose, without suggestions that were accepted in bulk."""
        return [label for label in self.labels if label.kind != LabelKind.ACCEPTED]

    @property
    def decisions(self) -> list["Label"]:
        """The labels that editors gave or settled."""
        return [label for label in self.given_labels if label.kind != LabelKind.BLIND]

    @property
    def decision(self) -> "Label | None":
        return max(self.decisions, key=lambda label: label.created_at, default=None)

    @property
    def label(self) -> str | None:
        """The label in force, or None.

        It is an editor's decision, or else what the blind raters agree on, or else an accepted
        suggestion. There is none while raters disagree with no decision, or have contradicted a
        settlement.
        """
        if decision := self.decision:
            return (
                None if self.is_reopened and decision.kind == LabelKind.SETTLED else decision.name
            )
        names = {label.name for label in self.given_labels or self.labels}
        return names.pop() if len(names) == 1 else None

    @property
    def ratings(self) -> dict[str | None, "Label"]:
        """Each rater's own label, by their id. A blind label takes precedence over an open one."""
        kinds = (LabelKind.OPEN, LabelKind.BLIND)
        return {each.rater_id: each for kind in kinds for each in self.labels if each.kind == kind}

    @property
    def blind_ratings(self) -> dict[str | None, str]:
        """What each rater said before seeing or giving another label, by their id."""
        return {each.rater_id: each.blind_name for each in self.labels if each.blind_name}

    @property
    def is_disputed(self) -> bool:
        """Whether the raters differ from each other, or from the decision."""
        return len({label.name for label in (*self.ratings.values(), self.decision) if label}) > 1

    @property
    def is_reopened(self) -> bool:
        """Whether a rater has contradicted the decision since it was made."""
        if (decision := self.decision) is None:
            return False
        later = (each for each in self.ratings.values() if each.created_at > decision.created_at)
        return any(each.name != decision.name for each in later)

    @property
    def is_settled(self) -> bool:
        """Whether an editor has decided after every rating that differs."""
        return bool(self.decision) and not self.is_reopened

    def set_label(
        self,
        rater_id: str | None,
        kind: "LabelKind",
        name: str | None,
        when: datetime | None = None,
        blind_name: str | None = None,
    ) -> "Label | None":
        """Replace or remove this rater's label of this kind, and return the one that it had."""
        old = next((x for x in self.labels if (x.rater_id, x.kind) == (rater_id, kind)), None)
        if old:
            self.labels.remove(old)
        if name:
            new = Label(rater_id=rater_id, name=name, kind=kind, created_at=when or now())
            new.blind_name = blind_name
            self.labels.append(new)
        return old

    @property
    def parent(self) -> "Category | None":
        return self.tree.node(self.path[:-1]) if self.path else None

    @property
    def children(self) -> list["Category"]:
        """The node's children, including those that a merge has hidden."""
        return [child for turn in "01" if (child := self.tree.node(self.path + turn))]

    @property
    def twin(self) -> "Category | None":
        """The unsplit sibling that this category can be merged with, or None."""
        siblings = self.parent.children if self.parent else []
        return next((node for node in siblings if node is not self and not node.is_split), None)

    def leaves(self) -> Iterator["Category"]:
        if self.is_split:
            for child in self.children:
                yield from child.leaves()
        else:
            yield self


class LabelKind(StrEnum):
    OPEN = "open"  # given with the suggestions and file names in view
    BLIND = "blind"
    SETTLED = "settled"  # ends a disagreement, and is nobody's own rating
    ACCEPTED = "accepted"  # a suggestion accepted in bulk: nobody's rating, lowest priority


class Label(Row):
    """What one rater called a category, and when."""

    __tablename__ = "label"

    category_id: Mapped[str] = belongs_to("category")
    rater_id: Mapped[str | None] = refers_to("account")  # None: accepted unattended
    name: Mapped[str]
    kind: Mapped[str]
    # What the rater last said while blind. It changes when a label is renamed, but not when labels
    # are merged.
    blind_name: Mapped[str | None]


class Edit(Row):
    """One step of a rater's work on a tree, with what is needed to undo it."""

    __tablename__ = "edit"

    tree_id: Mapped[str] = belongs_to("tree")
    rater_id: Mapped[str | None] = refers_to("account")
    kind: Mapped[str]
    description: Mapped[str]
    # By category id, the values before: any of `is_split`, `by_hand` and `excluded`, and the
    # rater's `label` and `accepted` suggestion, each as (name, time).
    before: Mapped[dict[str, dict[str, Any]]] = mapped_column(JSON)
