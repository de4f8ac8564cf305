"""Watching, cancelling and retrying jobs."""

from collections.abc import Sequence
from typing import Any

from flask import Blueprint, render_template
from flask.typing import ResponseReturnValue
from sqlalchemy import func, select

from webapp.accounts.guard import current_account
from webapp.database import db, find
from webapp.jobs import service
from webapp.jobs.models import Job, State
from webapp.pages import back
from webapp.recordings.models import Recording
from webapp.steps import follow_up
from webapp.studies.access import load, not_found
from webapp.studies.models import Role
from webapp.studies.service import role_of, studies_of
from webapp.subjects.models import Subject

blueprint = Blueprint("jobs", __name__)
blueprint.add_app_template_global(service.can_retry)

LISTED = 30  # of each state


@blueprint.get("/jobs")
def index() -> ResponseReturnValue:
    mine = [
        study.id
        for study in studies_of(current_account())
        if role_of(current_account(), study) != Role.RATER
    ]
    query = (
        select(Job, Subject, Recording)
        .join(Subject, Job.subject_id == Subject.id)
        .outerjoin(Recording, Job.recording_id == Recording.id)
        .where(Subject.study_id.in_(mine))
    )

    def listed(*states: State, newest_first: bool = True) -> Sequence[Any]:
        order = Job.created_at.desc() if newest_first else Job.created_at
        return db.session.execute(
            query.where(Job.state.in_(states)).order_by(order).limit(LISTED)
        ).all()

    waiting = query.where(Job.state == State.QUEUED).with_only_columns(func.count())
    return render_template(
        "jobs/index.html",
        active=[*listed(State.RUNNING), *listed(State.QUEUED, newest_first=False)],
        waiting=db.session.scalar(waiting),
        stopped=listed(State.FAILED, State.CANCELLED),
        done=listed(State.DONE),
    )


def _load_job(job_id: str) -> Job:
    job = find(Job, job_id) or not_found()
    load(Subject, job.subject_id)
    return job


@blueprint.post("/jobs/<job_id>/cancel")
def cancel(job_id: str) -> ResponseReturnValue:
    service.cancel(job := _load_job(job_id))
    follow_up(job)
    return back()


@blueprint.post("/jobs/<job_id>/retry")
def retry(job_id: str) -> ResponseReturnValue:
    service.retry(_load_job(job_id))
    return back()


@blueprint.post("/jobs/<job_id>/dismiss")
def dismiss(job_id: str) -> ResponseReturnValue:
    service.dismiss(_load_job(job_id))
    return back()
