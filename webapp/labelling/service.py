"""The versions of a subject's tree, and when a new one is due."""

from collections.abc import Sequence

from sqlalchemy import exists, select

from engine.errors import InputError
from webapp.database import db, now
from webapp.jobs.models import Job
from webapp.jobs.service import add_job
from webapp.labelling.models import Category, Edit, LabelKind, Tree
from webapp.recordings.calibration import current_sources
from webapp.subjects.models import Subject
from webapp.subjects.service import lock_subject


def trees_of(subject: Subject) -> Sequence[Tree]:
    """The current one first."""
    query = select(Tree).filter_by(subject_id=subject.id).order_by(Tree.chosen_at.desc())
    return db.session.scalars(query).all()


def current_tree(subject: Subject) -> Tree | None:
    return next(iter(trees_of(subject)), None)


def choose_tree(tree: Tree) -> None:
    lock_subject(tree.subject_id)
    tree.chosen_at = now()
    db.session.commit()


def lock_tree(tree: Tree, category: Category | None = None) -> None:
    """Take the subject's lock, and make sure that the page that asks was not out of date."""
    subject = tree.subject
    lock_subject(subject.id)
    if current_tree(subject) is not tree:
        raise InputError("The categories were found again in the meantime. Here they are.")
    if category and category not in tree.categories:
        raise InputError(f"{category.name} has just been split or merged.")


def is_outdated(tree: Tree) -> bool:
    return tree.sources != current_sources(tree.subject)


def has_manual_work(tree: Tree) -> bool:
    """Whether anyone did more than accept the suggestions."""
    reshaped = exists().where(Edit.tree_id == tree.id, Edit.kind.in_(("split", "merge")))
    return bool(db.session.scalar(select(reshaped))) or any(
        category.excluded
        or any(
            (label.name, label.kind) != (category.suggestion, LabelKind.OPEN)
            for label in category.labels
        )
        for category in tree.categories
    )


def needs_finding(subject: Subject) -> bool:
    """Whether categories should be found without being asked for."""
    tree, sources = current_tree(subject), current_sources(subject)
    return bool(sources) and (
        tree is None or (tree.sources != sources and not has_manual_work(tree))
    )


def request_categories(subject: Subject, preset: str, seed: int) -> Job:
    job = add_job("categories", subject.id, preset=preset, seed=seed)
    db.session.commit()
    return job
