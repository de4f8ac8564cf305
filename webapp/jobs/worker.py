"""A Celery worker for one queue, with a sweeper that makes up for lost messages."""

import logging
import os
import threading
import time
import warnings

from celery.exceptions import SecurityWarning
from flask import Flask
from sqlalchemy import select
from sqlalchemy.exc import SQLAlchemyError

from webapp.database import db
from webapp.jobs import broker
from webapp.jobs.kinds import KINDS, Queue
from webapp.jobs.models import Job, State
from webapp.jobs.runner import recover_silent_jobs, run_job

SWEEP_SECONDS = 3

log = logging.getLogger(__name__)


class Worker:
    def __init__(self, app: Flask, queue: Queue) -> None:
        self._app = app
        self._queue = queue
        self._kinds = [name for name, kind in KINDS.items() if kind.queue == queue]
        self._idle_since: float | None = time.monotonic()

    def start(self) -> None:
        """Work until the process is stopped."""
        celery = self._app.extensions["celery"]

        def perform(job_id: str) -> None:
            self._idle_since = None
            try:
                with self._app.app_context():
                    run_job(job_id)
            finally:
                self._idle_since = time.monotonic()

        for kind in self._kinds:
            celery.task(name=f"femap.{kind}", shared=False)(perform)
        threading.Thread(target=self._sweep_forever, daemon=True).start()
        warnings.filterwarnings("ignore", category=SecurityWarning)  # about root and pickles
        # Solo, because forking after OpenMP has run hangs the children.
        celery.Worker(
            queues=[self._queue.value],
            hostname=f"{self._queue}-{os.getpid()}",
            pool="solo",
            concurrency=1,
            quiet=True,
            loglevel="WARNING",
            redirect_stdouts=False,
            without_gossip=True,
            without_mingle=True,
            without_heartbeat=True,
        ).start()

    def _sweep_forever(self) -> None:
        while True:
            time.sleep(SWEEP_SECONDS)
            try:
                with self._app.app_context():
                    recover_silent_jobs()
                    self._resend_waiting()
            except SQLAlchemyError:
                log.warning("The database cannot be reached.")

    def _resend_waiting(self) -> None:
        # Only an idle worker knows that a waiting row has no message on its way.
        idle_since = self._idle_since
        if idle_since is None or time.monotonic() - idle_since < SWEEP_SECONDS:
            return
        waiting = select(Job).where(Job.state == State.QUEUED, Job.kind.in_(self._kinds))
        for job in db.session.scalars(waiting.order_by(Job.created_at).limit(100)).all():
            broker.send(job.id, job.kind)
