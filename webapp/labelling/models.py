from collections.abc import Iterator
from datetime import datetime
from enum import StrEnum
from functools import cached_property
from typing import Any

from sqlalchemy import JSON, BigInteger
from sqlalchemy.orm import Mapped, mapped_column, relationship

from engine import archive
from engine.types import Arrays
from webapp.database import Row, belongs_to, now, refers_to
from webapp.recordings.calibration import Source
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
    space: Mapped[bytes] = mapped_column(deferred=True)
    # For each calibration frame, its `source` (an index into `sources`) and its `tick`.
    frame_index: Mapped[bytes] = mapped_column(deferred=True)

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
    def suggested(self) -> list["Category"]:
        """Those that have a suggestion, and no label from anyone."""
        return [category for category in self.kept if category.suggestion and not category.labels]


class Category(Row):
    """A node of a tree. Merging hides its children and deletes nothing, so it can be undone."""

    __tablename__ = "category"

    tree_id: Mapped[str] = belongs_to("tree")
    path: Mapped[str]  # the turns from the root, as 0s and 1s
    name: Mapped[str]
    is_split: Mapped[bool]
    excluded: Mapped[bool] = mapped_column(default=False)
    suggestion: Mapped[str | None]
    counts: Mapped[list[int]] = mapped_column(JSON)
    correlations: Mapped[list[float]] = mapped_column(JSON)
    examples: Mapped[list[tuple[str, int]]] = mapped_column(JSON)  # recording id, tick
    # Its `frames`, and its representatives' `weights` and JPEG `pictures`.
    packed: Mapped[bytes] = mapped_column(deferred=True)
    # For each recording, the (start, end) ticks of where it occurs.
    occurrences: Mapped[dict[str, list[tuple[int, int]]]] = mapped_column(JSON, deferred=True)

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

    @cached_property
    def arrays(self) -> Arrays:
        return archive.unpack(self.packed)

    @property
    def frame_count(self) -> int:
        return sum(self.counts)

    @property
    def label(self) -> str | None:
        """The latest decision; failing that, what the blind raters agree on."""
        if decisions := [label for label in self.labels if label.kind != LabelKind.BLIND]:
            return max(decisions, key=lambda label: label.created_at).name
        return None if self.is_disputed or not self.labels else self.labels[0].name

    @property
    def ratings(self) -> dict[str | None, "Label"]:
        """Each rater's own label, by their id. A blind one stands, whatever they decide later."""
        kinds = (LabelKind.OPEN, LabelKind.BLIND)
        return {each.rater_id: each for kind in kinds for each in self.labels if each.kind == kind}

    @property
    def is_disputed(self) -> bool:
        return len({label.name for label in self.ratings.values()}) > 1

    @property
    def is_settled(self) -> bool:
        return any(label.kind == LabelKind.SETTLED for label in self.labels)

    def set_label(
        self,
        rater_id: str | None,
        kind: "LabelKind",
        name: str | None,
        when: datetime | None = None,
    ) -> "Label | None":
        """Replace or remove this rater's label of this kind, and return the one that it had."""
        old = next((x for x in self.labels if (x.rater_id, x.kind) == (rater_id, kind)), None)
        if old:
            self.labels.remove(old)
        if name:
            self.labels.append(
                Label(rater_id=rater_id, name=name, kind=kind, created_at=when or now())
            )
        return old

    @property
    def parent(self) -> "Category | None":
        return self.tree.node(self.path[:-1]) if self.path else None

    @property
    def children(self) -> list["Category"]:
        """Also those that a merge has hidden."""
        return [child for turn in "01" if (child := self.tree.node(self.path + turn))]

    @property
    def twin(self) -> "Category | None":
        """The sibling that it can be merged with: one that is not split."""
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


class Label(Row):
    """What one rater called a category, and when."""

    __tablename__ = "label"

    category_id: Mapped[str] = belongs_to("category")
    rater_id: Mapped[str | None] = refers_to(
        "account"
    )  # None: a suggestion that was accepted unseen
    name: Mapped[str]
    kind: Mapped[str]


class Edit(Row):
    """One step of a rater's work on a tree, with what is needed to undo it."""

    __tablename__ = "edit"

    tree_id: Mapped[str] = belongs_to("tree")
    rater_id: Mapped[str | None] = refers_to("account")
    kind: Mapped[str]
    description: Mapped[str]
    # By category id, the values before: any of `is_split`, `excluded` and the rater's `label`.
    before: Mapped[dict[str, dict[str, Any]]] = mapped_column(JSON)
