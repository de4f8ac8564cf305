"""Running jobs so that each finishes at most once, despite repeated messages and kills."""

import logging
import time
from datetime import datetime

from sqlalchemy import select, update

from engine.errors import InputError, SetupError
from femap.face_store import DamagedFaces
from webapp.database import commit_or_undo, db, lock_row, new_id, now
from webapp.jobs.models import SILENCE, Job, State
from webapp.jobs.run import Run, Stopped, Watcher
from webapp.jobs.service import announce
from webapp.maintenance.repair import recording_in, repair_faces
from webapp.messages import DATABASE_AWAY, cause_of
from webapp.steps import follow_up, must_wait
from webapp.workers.tasks import perform

MAX_ATTEMPTS = 3
SWEEP_SECONDS = 3
KEEPS_DYING = (
    f"Its worker died {MAX_ATTEMPTS} times while on it. The machine may be short of memory, or "
    "the file may be damaged."
)

log = logging.getLogger(__name__)

_under_way: set[Run] = set()


def run_job(
    job_id: str, watcher: Watcher | None = None, *, claim: str | None = None, urgent: bool = False
) -> bool:
    """Claim a queued job and run it. Return False if it could not be claimed.

    An `urgent` job does not wait for the subject's other jobs.
    """
    job = _claim(job_id, claim or new_id(), urgent)
    if job is None:
        return False
    run = Run(job, watcher)
    _under_way.add(run)
    try:
        with run.beating(), run.undo:
            _work(run)
            _end(run, State.DONE)
    except Stopped:
        db.session.rollback()
    except KeyboardInterrupt:
        _abandon(run, State.CANCELLED, "It was interrupted.")
        raise
    except Exception as error:
        cause = cause_of(error)
        fault = f"An unexpected {type(error).__name__} stopped it. The log has the details."
        is_refused = isinstance(error, InputError) and not isinstance(error, SetupError)
        if cause == DATABASE_AWAY:
            log.warning("Job %s lost the database (%s).", job_id, error)
            try_again(run, cause)
        elif _abandon(run, State.FAILED, cause or fault, is_refused) and cause is None:
            log.exception("Job %s failed.", job_id)
    finally:
        _under_way.remove(run)
    return True


def _work(run: Run) -> None:
    """Run the job. If stored faces are damaged, read them again and restart it."""
    repaired = set()
    while True:
        try:
            return perform(run)
        except DamagedFaces as damage:
            if damage.folder in repaired:
                raise
            repaired.add(damage.folder)
            db.session.rollback()
            run.undo.close()
            run.stage("Starting", 0, 0)  # raises if the files went because the subject was erased
            repair_faces(recording_in(damage.folder), run)


def try_again(run: Run, message: str) -> None:
    """Queue the job again, or fail it with `message` if that was its last attempt."""
    if run.attempt >= MAX_ATTEMPTS:
        _abandon(run, State.FAILED, message)
    else:
        _requeue(run, run.attempt)


def is_at_work() -> bool:
    return bool(_under_way)


def hand_back_jobs() -> None:
    """Queue this process's running jobs again, before it exits."""
    for run in list(_under_way):
        hand_back(run)


def hand_back(run: Run) -> None:
    """Queue a running job again without using up an attempt, so that others can start at once."""
    _requeue(run, run.attempt - 1)


def _claim(job_id: str, claim: str, urgent: bool) -> Job | None:
    db.session.flush()
    db.session.expire_all()  # other processes may have worked on the subject
    waiting = db.session.get(Job, job_id)
    if waiting is None or waiting.state != State.QUEUED or (not urgent and must_wait(waiting)):
        db.session.commit()
        return None
    job = db.session.scalar(
        update(Job)
        .filter_by(id=job_id, state=State.QUEUED)
        .values(state=State.RUNNING, claim=claim, attempts=Job.attempts + 1, heartbeat_at=now())
        .values(stage="", progress=0.0)
        .returning(Job)
        .execution_options(populate_existing=True)
    )
    db.session.commit()
    return job


def _requeue(run: Run, attempts: int) -> None:
    db.session.rollback()
    again = run.update().values(state=State.QUEUED, progress=0.0, attempts=attempts)
    if job := db.session.scalar(again.returning(Job)):
        announce(job)
    db.session.commit()


def _end(run: Run, state: State, message: str = "", is_refused: bool = False) -> None:
    lock_row("subject", run.subject_id)
    ending = run.update().values(state=state, message=message, is_refused=is_refused)
    ending = ending.values(progress=1.0, finished_at=now())
    job = db.session.scalar(ending.returning(Job).execution_options(populate_existing=True))
    if job is None:
        raise Stopped
    follow_up(job)
    commit_or_undo(run.undo)


def _abandon(run: Run, state: State, message: str, is_refused: bool = False) -> bool:
    """End a job without a result. Return False if this attempt no longer held it."""
    db.session.rollback()
    try:
        _end(run, state, message, is_refused)
    except Stopped:
        db.session.rollback()
        return False
    return True


class Sweeper:
    """Queues jobs again whose worker has died.

    A worker is presumed dead only when two sweeps in turn find the same old heartbeat. A live
    worker's heartbeat also looks old for a moment after the database was away or the machine slept,
    and always if its clock is slow.
    """

    def __init__(self) -> None:
        self._suspects: set[tuple[str, datetime | None]] = set()
        self._next_sweep = 0.0

    def sweep_if_due(self) -> None:
        if time.monotonic() < self._next_sweep:
            return
        suspects, self._suspects = self._suspects, set()
        silent = select(Job).where(Job.state == State.RUNNING, Job.heartbeat_at < now() - SILENCE)
        jobs = db.session.scalars(silent.execution_options(populate_existing=True))
        runs = {(job.id, job.heartbeat_at): Run(job) for job in jobs}
        db.session.commit()
        for beat in suspects & runs.keys():
            try_again(runs[beat], KEEPS_DYING)
        self._suspects, self._next_sweep = set(runs), time.monotonic() + SWEEP_SECONDS
