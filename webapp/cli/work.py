"""Doing a subject's waiting jobs in this process, with a progress bar."""

import time

from engine.errors import InputError
from webapp.cli.shell import complain, progress_bar
from webapp.database import db
from webapp.jobs.kinds import KINDS
from webapp.jobs.models import Job
from webapp.jobs.runner import run_job
from webapp.jobs.service import active_jobs, must_wait
from webapp.jobs.sweeper import Sweeper
from webapp.recordings.models import Recording
from webapp.subjects.models import Subject


def finish_jobs(subject: Subject) -> bool:
    """Run jobs until the subject has none left. Complain of, and return False for, failures."""
    all_done = True
    while jobs := active_jobs(subject.id):
        job = next((job for job in jobs if not must_wait(job)), None)
        if job is None:  # another process has added one since they were listed
            continue
        recording = db.session.get(Recording, job.recording_id) if job.recording_id else None
        about = f"{subject.code}, {recording.name}" if recording else subject.code
        ended = _finish(job.id, f"{about}: {KINDS[job.kind].title}")
        if ended is None:
            raise InputError(f"{about} was removed in the meantime.")
        if ended.has_stopped:
            complain(f"{about}: {ended.message}")
            all_done = False
    return all_done


def _finish(job_id: str, title: str) -> Job | None:
    with progress_bar(title) as watch:
        run_job(job_id, watch)
        sweeper = Sweeper()
        # A worker may hold it, or a command that was killed.
        while (job := db.session.get(Job, job_id, populate_existing=True)) and job.is_active:
            watch(job.progress, job.stage)
            sweeper.sweep_if_due()
            if not run_job(job_id, watch):
                time.sleep(0.2)
    db.session.expire_all()
    return job
