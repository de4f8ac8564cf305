"""While a process runs a job, its helper processes take other jobs that are ready."""

import logging
import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import BrokenExecutor, Future, wait
from functools import cache
from importlib import import_module
from itertools import islice

from flask import Flask, current_app
from flask.ctx import AppContext
from sqlalchemy import select
from sqlalchemy.exc import OperationalError

from femap.parallel import pool, process_count
from webapp.database import db, new_id, retry_connections
from webapp.jobs.kinds import Kind
from webapp.jobs.models import Job, State
from webapp.jobs.run import Run
from webapp.jobs.service import active_jobs
from webapp.recordings.models import Recording
from webapp.recordings.people import shared_readings
from webapp.settings import Settings, settings
from webapp.steps import held_back
from webapp.workers.runner import KEEPS_DYING, hand_back, is_at_work, run_job, try_again

LOOK_SECONDS = 0.25
TIDYING_SECONDS = 2
_DECODING = (Kind.READ, Kind.REPAIR, Kind.MEASURE)

log = logging.getLogger(__name__)


def ready_jobs(subject_id: str, kinds: Sequence[Kind] = tuple(Kind)) -> list[Job]:
    """Return a subject's queued jobs that can start now with the same results as in sequence.

    Jobs on different recordings can run side by side. A job on the whole subject waits its turn.
    """
    jobs = active_jobs(subject_id)
    held = held_back(jobs)
    ready: dict[str | None, Job] = {}
    for job in (job for job in jobs if job.kind in kinds):
        if ready and (job.recording_id is None or None in ready):
            break
        if job.id not in held:
            ready.setdefault(job.recording_id, job)
    return [job for job in ready.values() if job.state == State.QUEUED]


class JobSharer:
    """Offers ready jobs to helper processes, from a thread.

    Whoever claims a job first runs it, be it a helper or this process.

    Args:
        subject_ids: gives those whose jobs may be offered, the most pressing first.
    """

    def __init__(
        self, subject_ids: Callable[[], Iterable[str]], kinds: Sequence[Kind] = tuple(Kind)
    ) -> None:
        self._subject_ids, self._kinds = subject_ids, kinds
        self._places = process_count() - 1  # this process takes one
        self._offers: dict[str, tuple[str, Future[bool]]] = {}  # (claim, future) by job id
        self._faulty: set[str] = set()
        self._wake = threading.Event()
        self._closing = False
        self._thread = threading.Thread(target=self._share, args=[current_app.app_context()])
        self._thread.daemon = True
        if self._places:
            # Import it before the thread starts: jobs need it too, and PyAV's import fails if two
            # threads begin it at once.
            import_module("femap.reading")
            self._thread.start()

    def close(self) -> None:
        """Stop the helpers at once, and hand back their jobs."""
        if not self._places:
            return
        self._closing = True
        self._wake.set()
        self._thread.join()
        db.session.rollback()
        for job_id, (claim, future) in self._offers.items():
            if (run := _run_of(job_id, claim)) and not run.job.is_active:
                wait([future], TIDYING_SECONDS)  # it removes files after its commit
        pool().shutdown(cancel_futures=True)
        for job_id, (claim, _) in self._offers.items():
            if run := _run_of(job_id, claim):
                hand_back(run)

    def _share(self, context: AppContext) -> None:
        with context:
            while not self._closing:
                try:
                    self._collect()
                    if is_at_work() and len(self._offers) < self._places:
                        self._offer()
                except OperationalError as error:
                    log.warning("The database cannot be used: %s", error.orig)
                except Exception:
                    log.exception("Jobs could not be shared.")
                db.session.remove()
                self._wake.wait(LOOK_SECONDS)
                self._wake.clear()

    def _collect(self) -> None:
        for job_id, (claim, future) in list(self._offers.items()):
            if not future.done():
                continue
            if error := future.exception():
                self._faulty.add(job_id)
                if not isinstance(error, BrokenExecutor):
                    log.warning("A helper process could not run job %s (%r).", job_id, error)
                if run := _run_of(job_id, claim):
                    try_again(run, KEEPS_DYING)
            del self._offers[job_id]

    def _offer(self) -> None:
        from femap.batches import files_to_divide

        jobs = list(islice(self._candidates(), 2 * process_count()))
        originals = {
            job.id: recording.original
            for job in jobs
            if job.kind in _DECODING and (recording := db.session.get(Recording, job.recording_id))
        }
        db.session.commit()
        kept = files_to_divide(originals.values())
        recipe = current_app.config["FACTORY"], settings(), current_app.config["SEND_JOBS"]
        whole = [job for job in jobs if originals.get(job.id) not in kept]
        for job in whole[: self._places - len(self._offers)]:
            future = pool().submit(_help, recipe, job.id, claim := new_id())
            self._offers[job.id] = claim, future
            future.add_done_callback(lambda _: self._wake.set())

    def _candidates(self) -> Iterator[Job]:
        kept = {*self._offers, *self._faulty, *shared_readings()}
        for subject_id in self._subject_ids():
            for job in ready_jobs(subject_id, self._kinds):
                # One helper's death ends the whole pool, so do not offer a job that may have caused
                # one.
                if not (job.attempts or job.id in kept):
                    yield job


def _run_of(job_id: str, claim: str) -> Run | None:
    query = select(Job).filter_by(id=job_id, claim=claim)
    job = db.session.scalar(query.execution_options(populate_existing=True))
    return Run(job) if job else None


def _help(recipe: tuple[Callable[..., Flask], Settings, bool], job_id: str, claim: str) -> bool:
    with _helper_app(*recipe).app_context():
        return run_job(job_id, claim=claim)


@cache
def _helper_app(create_app: Callable[..., Flask], given: Settings, send_jobs: bool) -> Flask:
    app = create_app(given, send_jobs=send_jobs, with_views=False)
    if send_jobs:  # like the worker that it helps
        with app.app_context():
            retry_connections()
    return app
