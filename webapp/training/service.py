"""A subject's models, and when a new one can be trained."""

from collections.abc import Sequence

from sqlalchemy import ColumnElement, func, select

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
from webapp.training.models import ModelStatus, StoredModel

ORIGIN = func.coalesce(StoredModel.upgraded_from, StoredModel.number)
"""`StoredModel.origin` in SQL."""


def models_of(subject: Subject) -> Sequence[StoredModel]:
    """Return a subject's models, the latest first."""
    query = select(StoredModel).filter_by(subject_id=subject.id).order_by(StoredModel.number.desc())
    return db.session.scalars(query).all()


def latest_model(subject: Subject) -> StoredModel | None:
    """Return the model in use, which is the latest adopted one."""
    return _latest(subject, StoredModel.status == ModelStatus.ADOPTED)


def last_trained(subject: Subject) -> StoredModel | None:
    """Return the last model that was trained, in use or not, ignoring upgrades."""
    return _latest(subject, StoredModel.upgraded_from.is_(None))


def waiting_model(subject: Subject) -> StoredModel | None:
    """Return the newest model if it awaits approval."""
    model = last_trained(subject)
    return model if model and model.status == ModelStatus.WAITING else None


def model_before(model: StoredModel) -> StoredModel | None:
    """Return the latest adopted model before this one, which is used if this one is not."""
    return _latest(model.subject, StoredModel.status == ModelStatus.ADOPTED, model.origin > ORIGIN)


def _latest(subject: Subject, *conditions: ColumnElement[bool]) -> StoredModel | None:
    query = select(StoredModel).filter_by(subject_id=subject.id).where(*conditions)
    return db.session.scalar(query.order_by(ORIGIN.desc(), StoredModel.number.desc()).limit(1))


def follows_labels(model: StoredModel, tree: Tree) -> bool:
    return [(c["id"], c["label"]) for c in model.categories] == [(c.id, c.label) for c in tree.kept]


def is_stale(model: StoredModel) -> bool:
    """Return whether labels or recordings have changed since the model was trained."""
    tree = current_tree(model.subject)
    return not (
        tree and follows_labels(model, tree) and model.sources == current_sources(model.subject)
    )


def trainable_tree(subject: Subject) -> Tree:
    """Return a subject's current tree, or raise with the reason why it cannot be trained on."""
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
    if disputed := ", ".join(category.name for category in tree.unsettled):
        raise InputError(f"The raters disagree on {disputed}. Settle that on the Agreement page.")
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
    ask: bool = True,
) -> Job:
    """Queue a job that finds categories if needed, and then trains a model.

    `again` finds them even after manual work. With `ask`, the model waits for a person's choice if
    it would change the results much.
    """
    options = {"accept": accept, "preset": preset, "seed": seed, "again": again, "ask": ask}
    return add_job(Kind.CALIBRATE, subject.id, None, **options)


def trained_model(subject: Subject) -> StoredModel:
    model = latest_model(subject)
    if model is None:
        raise InputError(f"{subject.code} has no model yet. Train one first.")
    return model


def request_upgrade(model: StoredModel) -> bool:
    """Queue an upgrade if an earlier version made the model, and return whether it needs one."""
    if not (model.is_runnable or active_jobs(model.subject_id, Kind.UPGRADE)):
        add_job(Kind.UPGRADE, model.subject_id)
    return not model.is_runnable
