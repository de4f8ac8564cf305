"""The record of blind ratings, and of who has seen too much to rate blind."""

from collections.abc import Iterable
from typing import NamedTuple

from femap.names import numbered
from webapp.database import db
from webapp.labelling.models import Category, Tree
from webapp.subjects.service import lock_subject


class RatedCategory(NamedTuple):
    """A category as it was rated blind, whatever has become of it since."""

    name: str
    ratings: dict[str | None, str]  # by the rater's id
    label: str | None  # the label in force; None if the category is excluded or gone


def blind_record(tree: Tree) -> list[RatedCategory]:
    """Return every category that was rated blind, even if since split, merged or excluded."""
    kept, names = set(tree.kept), [node.name for node in tree.nodes]
    record = [
        RatedCategory(node.name, ratings, node.label if node in kept else None)
        for node in tree.nodes
        if (ratings := node.blind_ratings)
    ]
    for name, ratings in tree.earlier_ratings:
        names.append(numbered(f"earlier {name}", names))
        record.append(RatedCategory(names[-1], dict(ratings), None))
    return record


def is_blind(category: Category, rater_id: str) -> bool:
    """Return whether the rater has neither labelled these faces openly nor seen others' labels."""
    return not any(
        rater_id in node.seen_by or any(each.rater_id == rater_id for each in node.decisions)
        for node in category.tree.nodes
        if node.path.startswith(category.path) or category.path.startswith(node.path)
    )


def note_seen(categories: Iterable[Category], account_id: str) -> None:
    """Record that an account has been shown other people's labels for these categories."""
    news = [
        category
        for category in categories
        if account_id not in category.seen_by
        and any(each.rater_id != account_id for each in category.given_labels)
    ]
    for subject_id in sorted({category.tree.subject_id for category in news}):
        lock_subject(subject_id)
    for category in news:
        db.session.refresh(category, ["seen_by"])
        category.seen_by = sorted({*category.seen_by, account_id})
