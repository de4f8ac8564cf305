"""Watching, cancelling and retrying jobs."""

from flask import Blueprint
from flask.typing import ResponseReturnValue

from webapp.database import db
from webapp.jobs import service
from webapp.jobs.kinds import KINDS
from webapp.jobs.models import Job
from webapp.pages import back
from webapp.studies.access import load, not_found
from webapp.subjects.models import Subject

blueprint = Blueprint("jobs", __name__)


@blueprint.app_template_filter()
def job_title(job: Job) -> str:
    return KINDS[job.kind].title


def _load_job(job_id: str) -> Job:
    job = db.session.get(Job, job_id) or not_found()
    load(Subject, job.subject_id)
    return job


@blueprint.post("/jobs/<job_id>/cancel")
def cancel(job_id: str) -> ResponseReturnValue:
    service.cancel(_load_job(job_id))
    return back()


@blueprint.post("/jobs/<job_id>/retry")
def retry(job_id: str) -> ResponseReturnValue:
    service.retry(_load_job(job_id))
    return back()
