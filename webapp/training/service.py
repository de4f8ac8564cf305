"""A subject's models, and when a new one can be trained."""

from collections.abc import Sequence

from sqlalchemy import select

from engine.errors import InputError
from femap.notes import ONE_CATEGORY
from webapp.database import db
from webapp.jobs.kinds import Kind
from webapp.jobs.models import Job
from webapp.jobs.service import active_jobs, add_job
from webapp.labelling.models import Tree
from webapp.labelling.service import current_tree, is_outdated, pending_splits
from webapp.recordings.calibration import current_sources
from webapp.subjects.models import Subject
from webapp.training.models import StoredModel


def models_of(subject: Subject) -> Sequence[StoredModel]:
    """The latest first."""
    query = select(StoredModel).filter_by(subject_id=subject.id).order_by(StoredModel.number.desc())
    return db.session.scalars(query).all()


def latest_model(subject: Subject) -> StoredModel | None:
    query = select(StoredModel).filter_by(subject_id=subject.id).order_by(StoredModel.number.desc())
    return db.session.scalar(query.limit(1))


def follows_labels(model: StoredModel, tree: Tree) -> bool:
    return [(c["id"], c["label"]) for c in model.categories] == [(c.id, c.label) for c in tree.kept]


def is_stale(model: StoredModel) -> bool:
    """Whether labels or recordings have changed since it was trained."""
    tree = current_tree(model.subject)
    return not (
        tree and follows_labels(model, tree) and model.sources == current_sources(model.subject)
    )


def trainable_tree(subject: Subject) -> Tree:
    tree = current_tree(subject)
    if tree is None:
        raise InputError("There are no categories yet. Add calibration recordings first.")
    if is_outdated(tree):
        raise InputError(
            "The recordings have changed since these categories were found. Find them again "
            "first; your decisions carry over."
        )
    if len(tree.categories) == 1:
        raise InputError(ONE_CATEGORY)
    if waiting := tree.unlabelled:
        names = ", ".join(category.name for category in waiting)
        raise InputError(f"Label or exclude every category first. Without a label: {names}.")
    if len({category.label for category in tree.kept}) < 2:
        raise InputError("A model needs at least two different labels.")
    return tree


def request_training(subject: Subject) -> Job:
    if pending_splits(trainable_tree(subject)):
        raise InputError("A category is being split. Label its halves first.")
    return add_job(Kind.TRAIN, subject.id)


def request_model(
    subject: Subject,
    *,
    accept: bool,
    preset: str | None = None,
    seed: int | None = None,
    again: bool = False,
) -> Job:
    """Find categories if need be, then train. `again` finds them even after manual work."""
    return add_job(Kind.CALIBRATE, subject.id, accept=accept, preset=preset, seed=seed, again=again)


def trained_model(subject: Subject) -> StoredModel:
    model = latest_model(subject)
    if model is None:
        raise InputError(f"{subject.code} has no model yet. Train one first.")
    return model


def request_upgrade(model: StoredModel) -> bool:
    """Have the latest model trained again if an earlier version made it. True if so."""
    if not (model.is_runnable or active_jobs(model.subject_id, Kind.UPGRADE)):
        add_job(Kind.UPGRADE, model.subject_id)
    return not model.is_runnable
