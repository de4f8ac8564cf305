"""Running a job at most once to its end, whatever is delivered twice or killed."""

import logging

from blinker import Signal
from sqlalchemy import select, update
from sqlalchemy.exc import OperationalError

from webapp.database import db, new_id, now
from webapp.jobs.kinds import KINDS
from webapp.jobs.models import SILENCE, Job, State
from webapp.jobs.run import Run, Stopped, Watcher
from webapp.jobs.service import active_jobs, announce, must_wait
from webapp.messages import cause_of

MAX_ATTEMPTS = 3

job_ended = Signal()
"""Sent with the job, inside the transaction that ends it, so that the next step cannot be lost."""

log = logging.getLogger(__name__)


def run_job(job_id: str, watcher: Watcher | None = None) -> bool:
    """Do the job if it is waiting. False if it was not."""
    job = _claim(job_id)
    if job is None:
        return False
    run = Run(job, watcher)
    try:
        with run.beating(), run.undo:
            KINDS[job.kind].work(run)
            _end(run, State.DONE)
            run.undo.pop_all()
    except Stopped:
        db.session.rollback()
    except KeyboardInterrupt:
        _abandon(run, State.CANCELLED, "It was interrupted.")
        raise
    except Exception as error:
        cause = cause_of(error)
        if cause is None and isinstance(error, OperationalError):
            raise  # the database is away; the job is taken up again when it is back
        fault = f"An unexpected {type(error).__name__} stopped it. The log has the details."
        if _abandon(run, State.FAILED, cause or fault) and cause is None:
            log.exception("Job %s failed.", job_id)
    return True


def _claim(job_id: str) -> Job | None:
    waiting = db.session.get(Job, job_id)
    if waiting is None or must_wait(waiting):
        db.session.commit()
        return None
    job = db.session.scalar(
        update(Job)
        .filter_by(id=job_id, state=State.QUEUED)
        .values(state=State.RUNNING, claim=new_id(), attempts=Job.attempts + 1, heartbeat_at=now())
        .returning(Job)
        .execution_options(populate_existing=True)
    )
    db.session.commit()
    return job


def _end(run: Run, state: State, message: str = "") -> None:
    ending = run.update().values(state=state, message=message, progress=1.0, finished_at=now())
    if db.session.scalar(ending.returning(Job.id)) is None:
        raise Stopped
    job_ended.send(run.job)
    for job in active_jobs(run.job.subject_id):
        if run.job.kind in KINDS[job.kind].after and not must_wait(job):
            announce(job)
    db.session.commit()


def _abandon(run: Run, state: State, message: str) -> bool:
    """End without a result. False if the job had already been taken away."""
    db.session.rollback()
    try:
        _end(run, state, message)
    except Stopped:
        db.session.rollback()
        return False
    return True


def recover_silent_jobs() -> None:
    """Queue again the jobs whose worker died, or fail those that keep killing it."""
    silent = (Job.state == State.RUNNING, Job.heartbeat_at < now() - SILENCE)
    for job in db.session.scalars(select(Job).where(*silent)).all():
        if job.attempts >= MAX_ATTEMPTS:
            message = (
                f"Its worker died {MAX_ATTEMPTS} times while on it. The machine may be short of "
                "memory, or the file may be damaged."
            )
            _abandon(Run(job), State.FAILED, message)
        else:
            again = update(Job).where(Job.id == job.id, *silent)
            db.session.execute(again.values(state=State.QUEUED, progress=0.0))
            announce(job)
    db.session.commit()
