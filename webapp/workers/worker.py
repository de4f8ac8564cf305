"""A process that does jobs, whether Celery brings them or their message was lost."""

import logging
import os
import signal
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from functools import cache
from typing import NoReturn

from flask import Flask
from sqlalchemy import func, select
from sqlalchemy.exc import OperationalError

from femap.parallel import process_count
from webapp.database import db, retry_connections
from webapp.jobs import broker
from webapp.jobs.kinds import Kind, Queue
from webapp.jobs.models import Job, State
from webapp.jobs.service import active_jobs
from webapp.maintenance.leftovers import tidy_up
from webapp.measures.service import measure_when_idle
from webapp.recordings.people import shared_readings
from webapp.status import statuses_due, store_status
from webapp.steps import held_back
from webapp.workers.runner import SWEEP_SECONDS, Sweeper, hand_back_jobs, run_job
from webapp.workers.sharing import JobSharer, ready_jobs

LOOK_SECONDS = 1
LEAVING_SECONDS = 5
TIDY_SECONDS = 20

log = logging.getLogger(__name__)


class Worker:
    def __init__(self, app: Flask, queues: Sequence[Queue]) -> None:
        self._app = app
        self._queues = queues
        self._kinds = [kind for kind in Kind if kind.queue in queues]
        self._is_waiting = Job.state == State.QUEUED, Job.kind.in_(self._kinds)
        self._turn = threading.Lock()  # held for the length of a job
        self._leaving = False

    def run(self) -> NoReturn:
        """Work until SIGTERM or Ctrl-C, which end the process."""
        for number in (signal.SIGINT, signal.SIGTERM):
            signal.signal(number, self._ask_to_leave)
        with self._app.app_context():
            retry_connections()
            sharer = JobSharer(self._subjects, self._kinds)
            celery = broker.celery_app()

        def perform(job_id: str) -> None:
            with self._turn:
                self._guarded(lambda: self._run_if_urgent(job_id))
                self._guarded(self._run_waiting)

        for kind in Kind:
            celery.task(name=f"femap.{kind}", shared=False)(perform)
        self._repeat(self._consume, SWEEP_SECONDS)
        self._repeat(self._catch_up, LOOK_SECONDS)
        self._repeat(Sweeper().sweep_if_due, LOOK_SECONDS)
        self._repeat(broker.drop_delivered, SWEEP_SECONDS)
        self._repeat(tidy_up, TIDY_SECONDS)
        if Queue.VIDEO in self._queues:
            self._repeat(self._measure_old, SWEEP_SECONDS)
        if Queue.SHORT in self._queues:
            self._repeat(self._store_statuses, SWEEP_SECONDS)
        while not self._leaving:
            time.sleep(0.1)

        def hand_back() -> None:
            hand_back_jobs()
            sharer.close()

        # Use a thread with a timeout, since this would wait for ever for an unreachable database.
        farewell = threading.Thread(target=self._guarded, args=(hand_back,))
        farewell.start()
        farewell.join(LEAVING_SECONDS)
        os._exit(0)  # an orderly exit would wait for the computation

    def _ask_to_leave(self, *signal_details: object) -> None:
        self._leaving = True

    def _repeat(self, chore: Callable[[], object], pause: float) -> None:
        def forever() -> None:
            while True:
                self._guarded(chore)
                time.sleep(pause)

        threading.Thread(target=forever, daemon=True).start()

    def _guarded(self, chore: Callable[[], object]) -> None:
        try:
            with self._app.app_context():
                chore()
        except OperationalError as error:
            log.warning("The database cannot be used: %s", error.orig)
        except Exception:
            log.exception("The worker carries on after an error.")

    def _measure_old(self) -> None:
        measure_when_idle()
        db.session.commit()

    def _store_statuses(self) -> None:
        for subject_id in statuses_due():
            store_status(subject_id)
            db.session.commit()

    def _consume(self) -> None:
        broker.declare_queues()
        celery = broker.celery_app()
        celery.set_current()  # the pool looks its tasks up in this thread's current app
        # Unlike Celery's `Worker`, this leaves the signals to us. The pool is solo, since OpenMP
        # hangs after a fork.
        celery.WorkController(
            queues=[queue.value for queue in self._queues],
            hostname=f"femap-{os.getpid()}",
            pool="solo",
            concurrency=1,
            # The event loop acknowledges a message after its job, and hangs if Redis has gone by
            # then.
            use_eventloop=False,
            without_gossip=True,
            without_mingle=True,
            without_heartbeat=True,
        ).start()

    def _run_if_urgent(self, job_id: str) -> None:
        """Run a job at once if it is from another queue, which means that a person is waiting."""
        kind = db.session.scalar(select(Job.kind).filter_by(id=job_id))
        if kind not in self._kinds and not self._leaving:
            run_job(job_id, urgent=True)

    def _run(self, job_id: str) -> bool:
        return not self._leaving and run_job(job_id)

    def _catch_up(self) -> None:
        """Run waiting jobs without their message, which may be lost or held by a busy worker."""
        if self._turn.acquire(blocking=False):
            try:
                self._run_waiting()
            finally:
                self._turn.release()

    def _run_waiting(self) -> None:
        """Run waiting jobs in the database's order; the broker would put interrupted ones last."""
        while any(map(self._run, self._waiting())):
            db.session.remove()

    def _waiting(self) -> Iterator[str]:
        """Return the ids of the jobs that can start: short jobs first, then the oldest."""
        short = [kind for kind in self._kinds if kind.queue == Queue.SHORT]
        query = select(Job.id, Job.subject_id).where(*self._is_waiting)
        startable = cache(self._startable)
        rows = db.session.execute(query.order_by(Job.kind.not_in(short), Job.created_at)).all()
        shared = shared_readings()  # these go last, so that one reading can serve all
        rows = sorted(rows, key=lambda row: row.id in shared)
        return (job_id for job_id, subject_id in rows if job_id in startable(subject_id))

    def _startable(self, subject_id: str) -> set[str]:
        if process_count() > 1:  # it takes turns with its helpers
            return {job.id for job in ready_jobs(subject_id, self._kinds)}
        jobs = active_jobs(subject_id)
        return {job.id for job in jobs} - held_back(jobs)

    def _subjects(self) -> Sequence[str]:
        """Return the ids of the subjects with a waiting job, the longest waiting first."""
        query = select(Job.subject_id).where(*self._is_waiting).group_by(Job.subject_id)
        return db.session.scalars(query.order_by(func.min(Job.created_at))).all()
