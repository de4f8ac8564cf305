"""Doing a subject's jobs with a progress bar, and a complaint for each that fails."""

from collections.abc import Iterator
from contextlib import contextmanager

from webapp.cli.shell import complain, progress_bar
from webapp.database import db
from webapp.jobs.models import Job
from webapp.jobs.run import Watcher
from webapp.recordings.models import Recording
from webapp.recordings.service import name_of
from webapp.subjects.models import Subject
from webapp.workers.inline import run_jobs


def finish_jobs(subject: Subject) -> bool:
    """Whether all of them were done."""

    @contextmanager
    def watching(job: Job) -> Iterator[Watcher]:
        recording = db.session.get(Recording, job.recording_id) if job.recording_id else None
        about = f"{subject.code}, {name_of(recording)}" if recording else subject.code
        with progress_bar(f"{about}: {job.title}") as watcher:
            yield watcher
        if job.has_stopped:
            complain(f"{about}: {job.message}")

    return not any(job.has_stopped for job in run_jobs(subject.id, watching))
