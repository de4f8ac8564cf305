"""Adding, finding, cancelling and retrying jobs."""

from collections.abc import Sequence
from functools import partial
from typing import Any

from flask import current_app
from sqlalchemy import select, update

from webapp.database import after_commit, db, now
from webapp.jobs import broker
from webapp.jobs.kinds import KINDS
from webapp.jobs.models import ACTIVE, Job, State


def add_job(kind: str, subject_id: str, recording_id: str | None = None, **options: Any) -> Job:
    """Add a job, unless the same one is already waiting. Workers hear of it after the commit."""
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


def announce(job: Job) -> None:
    if current_app.config["SEND_JOBS"]:
        after_commit(partial(broker.send, job.id, job.kind))


def active_jobs(subject_id: str, *kinds: str, recording_id: str | None = None) -> Sequence[Job]:
    query = select(Job).where(Job.subject_id == subject_id, Job.state.in_(ACTIVE))
    if kinds:
        query = query.where(Job.kind.in_(kinds))
    if recording_id:
        query = query.filter_by(recording_id=recording_id)
    return db.session.scalars(query.order_by(Job.created_at)).all()


def must_wait(job: Job) -> bool:
    after = KINDS[job.kind].after
    return bool(after and active_jobs(job.subject_id, *after))


def latest_job(kind: str, subject_id: str, recording_id: str | None = None) -> Job | None:
    query = select(Job).filter_by(kind=kind, subject_id=subject_id, recording_id=recording_id)
    return db.session.scalar(query.order_by(Job.created_at.desc()).limit(1))


def latest_jobs(subject_id: str, *kinds: str) -> dict[str | None, Job]:
    """The latest job of these kinds for each of a subject's recordings, by the recording's id."""
    query = select(Job).where(Job.subject_id == subject_id, Job.kind.in_(kinds))
    return {job.recording_id: job for job in db.session.scalars(query.order_by(Job.created_at))}


def cancel(job: Job) -> None:
    db.session.execute(
        update(Job)
        .where(Job.id == job.id, Job.state.in_(ACTIVE))
        .values(state=State.CANCELLED, message="It was cancelled.", finished_at=now())
    )
    db.session.commit()


def retry(job: Job) -> None:
    db.session.execute(
        update(Job)
        .where(Job.id == job.id, Job.state.in_((State.FAILED, State.CANCELLED)))
        .values(state=State.QUEUED, attempts=0, progress=0.0, message="", finished_at=None)
    )
    announce(job)
    db.session.commit()
