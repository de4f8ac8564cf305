"""Doing a subject's jobs in this process, for those who wait for the result."""

import time
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext

from engine.errors import InputError
from webapp.database import db
from webapp.jobs.models import Job
from webapp.jobs.run import Watcher
from webapp.jobs.service import active_jobs
from webapp.steps import must_wait
from webapp.workers.runner import Sweeper, run_job

LOOK_SECONDS = 0.2

Watching = Callable[[Job], AbstractContextManager[Watcher | None]]


def run_jobs(subject_id: str, watching: Watching = lambda job: nullcontext()) -> list[Job]:
    """Run jobs until the subject has none left, each inside `watching`. Returns them, ended."""
    ended = []
    while jobs := active_jobs(subject_id):
        # None is ready if another process has added one since they were listed.
        if job := next((job for job in jobs if not must_wait(job)), None):
            with watching(job) as watcher:
                _see_to_its_end(job.id, watcher)
            ended.append(job)
    return ended


def _see_to_its_end(job_id: str, watcher: Watcher | None) -> None:
    """A worker may hold the job, or a command that was killed."""
    sweeper = Sweeper()
    while (job := db.session.get(Job, job_id, populate_existing=True)) and job.is_active:
        if watcher:
            watcher(job.progress, job.stage)
        if not run_job(job_id, watcher):
            sweeper.sweep_if_due()
            time.sleep(LOOK_SECONDS)
    db.session.expire_all()
    if job is None:
        raise InputError("The subject or one of its recordings was removed in the meantime.")
