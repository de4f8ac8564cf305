"""Noticing that a step would overrule what someone else has decided since."""

from collections.abc import Collection
from datetime import datetime

from sqlalchemy import select

from engine.errors import InputError
from webapp.accounts.service import account_names
from webapp.database import db
from webapp.labelling.models import Category, Edit, LabelKind

DECISIONS = (LabelKind.OPEN, LabelKind.SETTLED)


def newer_work(
    category: Category, rater_id: str | None, since: datetime, kinds: Collection[str] = DECISIONS
) -> str | None:
    """What someone else has done to the category or its parts, in words. Labels count by kind."""
    nodes = {node.id: node for node in category.tree.nodes if node.path.startswith(category.path)}
    edits = select(Edit).where(Edit.tree_id == category.tree_id, Edit.created_at > since)
    found = [
        (edit.created_at, edit.rater_id, edit.description)
        for edit in db.session.scalars(edits)
        if edit.kind != "accept" and nodes.keys() & edit.before.keys()
    ] + [
        (label.created_at, label.rater_id, f"labelling {node.name} {label.name}")
        for node in nodes.values()
        for label in node.labels
        if label.kind in kinds and label.created_at > since
    ]
    if others := [each for each in found if each[1] != rater_id]:
        _, who, what = max(others, key=lambda each: each[0])
        return f"{account_names()[who]}'s newer step ({what})"
    return None


def check_seen(category: Category, rater_id: str | None, seen: datetime | None) -> None:
    """`seen` is when the page that asks was made. Hold the subject's lock."""
    if seen and (work := newer_work(category, rater_id, seen)):
        raise InputError(
            f"Nothing was saved: your page did not show {work}. Do it again if it still holds."
        )
