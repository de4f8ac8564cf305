"""Adding, finding, cancelling and retrying jobs."""

from collections.abc import Sequence
from functools import partial
from typing import Any

from flask import current_app
from sqlalchemy import delete, select, update

from engine.errors import InputError
from webapp.database import after_commit, db, lock_row, now
from webapp.jobs import broker
from webapp.jobs.kinds import Kind, Queue
from webapp.jobs.models import ACTIVE, STOPPED, Job, State


def add_job(kind: Kind, subject_id: str, recording_id: str | None = None, **options: Any) -> Job:
    """Add a job, unless the same one is already waiting. Workers hear of it after the commit."""
    lock_row("subject", subject_id)
    waiting = select(Job).filter_by(
        kind=kind, subject_id=subject_id, recording_id=recording_id, state=State.QUEUED
    )
    job = next((job for job in db.session.scalars(waiting) if job.options == options), None)
    if job is None:
        job = Job(kind=kind, subject_id=subject_id, recording_id=recording_id, options=options)
        db.session.add(job)
        db.session.flush()
    announce(job)
    return job


def announce(job: Job, queue: Queue | None = None) -> None:
    """Tell the workers after the commit, on the job's own queue unless another is given."""
    if current_app.config["SEND_JOBS"]:
        after_commit(partial(broker.send, job.id, job.kind, queue))


def active_jobs(subject_id: str, *kinds: Kind, recording_id: str | None = None) -> Sequence[Job]:
    query = select(Job).where(Job.subject_id == subject_id, Job.state.in_(ACTIVE))
    if kinds:
        query = query.where(Job.kind.in_(kinds))
    if recording_id:
        query = query.filter_by(recording_id=recording_id)
    return db.session.scalars(query.order_by(Job.created_at)).all()


def latest_job(kind: Kind, subject_id: str, recording_id: str | None = None) -> Job | None:
    query = select(Job).filter_by(kind=kind, subject_id=subject_id, recording_id=recording_id)
    return db.session.scalar(query.order_by(Job.created_at.desc()).limit(1))


def latest_jobs(subject_id: str, *kinds: Kind) -> dict[str | None, Job]:
    """Return the latest job of these kinds for each of a subject's recordings, by its id."""
    query = select(Job).where(Job.subject_id == subject_id, Job.kind.in_(kinds))
    return {job.recording_id: job for job in db.session.scalars(query.order_by(Job.created_at))}


def finish_waiting(job_id: str) -> Job | None:
    """Mark a queued job as done because another did its work. Return None if it is not queued."""
    done = update(Job).filter_by(id=job_id, state=State.QUEUED)
    done = done.values(state=State.DONE, progress=1.0, finished_at=now())
    return db.session.scalar(done.returning(Job).execution_options(populate_existing=True))


def cancel(job: Job) -> None:
    _lock(job)
    if job.is_active:
        job.state, job.message, job.finished_at = State.CANCELLED, "It was cancelled.", now()


def retry(job: Job) -> None:
    """Queue a stopped job again, at the back."""
    _lock(job)
    if job.has_stopped:
        if _is_replaced(job):
            raise InputError("The same work has been started again since.")
        job.state, job.message, job.finished_at = State.QUEUED, "", None
        job.attempts, job.progress, job.created_at = 0, 0.0, now()
        announce(job)


def can_retry(job: Job) -> bool:
    return job.has_stopped and not job.is_refused and not _is_replaced(job)


def dismiss(job: Job) -> None:
    """Delete a stopped job, and earlier stopped ones of its kind that would show in its place."""
    _lock(job)
    if not job.can_be_dismissed:
        raise InputError("It has been started again in the meantime.")
    alike = delete(Job).filter_by(kind=job.kind, subject_id=job.subject_id, recording_id=None)
    db.session.execute(alike.where(Job.state.in_(STOPPED), Job.created_at <= job.created_at))


def _lock(job: Job) -> None:
    lock_row("subject", job.subject_id)
    db.session.expire(job)


def _is_replaced(job: Job) -> bool:
    alike = select(Job).filter_by(
        kind=job.kind, subject_id=job.subject_id, recording_id=job.recording_id
    )
    return any(
        other.is_active or (other.state == State.DONE and other.created_at > job.created_at)
        for other in db.session.scalars(alike)
        if other.options == job.options
    )
