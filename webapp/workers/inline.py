"""Running jobs in a command's own process, with its helpers."""

import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager, nullcontext

from sqlalchemy import select

from engine.errors import InputError
from webapp.database import db
from webapp.jobs.models import ACTIVE, Job, State
from webapp.jobs.run import Watcher
from webapp.jobs.service import active_jobs
from webapp.recordings.models import Recording
from webapp.recordings.people import shared_readings
from webapp.subjects.models import Subject
from webapp.workers.runner import Sweeper, run_job
from webapp.workers.sharing import JobSharer, ready_jobs

LOOK_SECONDS = 0.1

Watching = Callable[[Job], AbstractContextManager[Watcher | None]]


class JobBatch:
    """Runs the jobs of some subjects. Call `finish` for each in turn, and then `close`.

    Each job, and each wait for another process, runs inside the context that `watching` returns.
    """

    def __init__(
        self, subject_ids: Iterable[str], watching: Watching = lambda job: nullcontext()
    ) -> None:
        self._watching, self._sweeper = watching, Sweeper()
        self._unfinished = list(dict.fromkeys(subject_ids))
        self._earlier: set[str] = set()  # jobs that ended before the batch began
        # By subject, the recordings with an active job.
        self._recordings: dict[str, set[str | None]] = {}
        for subject_id in self._unfinished:
            query = select(Job.id, Job.recording_id, Job.state.in_(ACTIVE))
            rows = db.session.execute(query.where(Job.subject_id == subject_id)).all()
            self._earlier |= {id_ for id_, _, is_active in rows if not is_active}
            self._recordings[subject_id] = {id_ for _, id_, is_active in rows if is_active}
        self._sharer = JobSharer(self._unfinished.copy) if self._unfinished else None

    def close(self) -> None:
        if self._sharer:
            self._sharer.close()

    def finish(self, subject_id: str) -> list[Job]:
        """Run jobs until the subject has none left, and return their jobs from this batch."""
        while jobs := _fresh_jobs(subject_id):
            if job := next(self._ready(), None):
                with self._watching(job) as watcher:
                    run_job(job.id, watcher)
            elif job := next((job for job in jobs if job.state == State.RUNNING), None):
                self._wait_for(job)
        self._unfinished.remove(subject_id)
        query = select(Job).filter_by(subject_id=subject_id).order_by(Job.created_at)
        jobs = [job for job in db.session.scalars(query) if job.id not in self._earlier]
        stored = db.session.scalars(select(Recording.id).filter_by(subject_id=subject_id))
        is_gone = not db.session.scalar(select(Subject.id).filter_by(id=subject_id))
        if is_gone or self._recordings[subject_id] - {None, *stored}:
            raise InputError("The subject or one of its recordings was removed in the meantime.")
        return jobs

    def _ready(self) -> Iterator[Job]:
        shared, last = shared_readings(), []  # these go last, so that one reading can serve all
        for job in (job for subject_id in self._unfinished for job in ready_jobs(subject_id)):
            if job.id in shared:
                last.append(job)
            else:
                yield job
        yield from last

    def _wait_for(self, job: Job) -> None:
        """Wait until a job ends or another is ready. The job is queued again if its worker dies."""
        subject_id = job.subject_id
        with self._watching(job) as watcher:
            while job in _fresh_jobs(subject_id) and not any(self._ready()):
                if watcher:
                    watcher(job.progress, job.stage)
                self._sweeper.sweep_if_due()
                time.sleep(LOOK_SECONDS)


def _fresh_jobs(subject_id: str) -> list[Job]:
    db.session.commit()
    db.session.expire_all()
    return list(active_jobs(subject_id))
