"""A subject's evaluations, and whether they still hold."""

from sqlalchemy import select

from webapp.database import db
from webapp.evaluations.models import Evaluation
from webapp.evaluations.references import digest_of, marked_recordings
from webapp.jobs.kinds import Kind
from webapp.jobs.models import Job
from webapp.jobs.service import add_job
from webapp.subjects.models import Subject
from webapp.training.models import StoredModel
from webapp.training.service import latest_model, trained_model


def latest_evaluation(subject: Subject) -> Evaluation | None:
    """Of the latest model that has one."""
    query = select(Evaluation).join(Evaluation.model).where(StoredModel.subject_id == subject.id)
    return db.session.scalar(query.order_by(StoredModel.number.desc()).limit(1))


def held_out_accuracy(model: StoredModel) -> float | None:
    """The FEMap's balanced accuracy. None if it is not evaluated, or nothing could be held out."""
    return db.session.scalar(select(Evaluation.accuracy).filter_by(model_id=model.id))


def why_stale(evaluation: Evaluation) -> str | None:
    subject = evaluation.model.subject
    if evaluation.model is not latest_model(subject):
        return f"These scores are for model {evaluation.model.number}, and there is a newer one."
    if evaluation.references_digest != digest_of(marked_recordings(subject)):
        return "The reference episodes have changed since these scores were made."
    return None


def request_evaluation(subject: Subject) -> Job:
    trained_model(subject)
    return add_job(Kind.EVALUATE, subject.id)
