"""One attempt at a job, as the service that does the work sees it."""

import logging
import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager

from sqlalchemy import Engine, Update, update
from sqlalchemy.exc import SQLAlchemyError

from engine.types import Progress
from webapp.database import db, now
from webapp.jobs.models import Job, State

BEAT_SECONDS = 0.5

Watcher = Callable[[float, str], None]
"""A callback that receives a job's finished share and the name of its stage."""

log = logging.getLogger(__name__)


class Stopped(Exception):
    """The job was cancelled, deleted or handed to another worker."""


class Run:
    """One attempt at a job, passed to the service that does the work.

    The service reads its inputs, calls `stage` before computing, and leaves its results
    uncommitted. They are committed when the job is marked done, and only if this attempt still
    holds the job. Otherwise the callbacks on `undo` run.
    """

    def __init__(self, job: Job, watcher: Watcher | None = None) -> None:
        self.job = job
        # Copied, since the row may be deleted or claimed anew while this attempt goes on.
        self.subject_id, self.attempt = job.subject_id, job.attempts
        self.undo = ExitStack()
        self._held = (Job.id == job.id, Job.claim == job.claim, Job.state == State.RUNNING)
        self._watcher = watcher
        self._stage, self._progress = "", 0.0
        self._lost = threading.Event()

    def stage(self, name: str, start: float = 0.0, end: float = 1.0) -> Progress:
        """Commit, begin the stage from share `start` to `end`, and return its progress callback.

        Raise `Stopped` if this attempt no longer holds the job.
        """
        self._stage, self._progress = name, start
        begun = self.update().values(stage=name, progress=start)
        if db.session.scalar(begun.returning(Job.id)) is None:
            raise Stopped
        db.session.commit()

        def report(share: float) -> None:
            if self._lost.is_set():
                raise Stopped
            self._stage, self._progress = name, start + (end - start) * float(share)
            if self._watcher:
                self._watcher(self._progress, name)

        report(0.0)
        return report

    def update(self) -> Update:
        """Return an UPDATE of the job's row that matches only while this attempt holds it."""
        return update(Job).where(*self._held).execution_options(synchronize_session=False)

    @contextmanager
    def beating(self) -> Iterator[None]:
        """Write the job's heartbeat and progress from a thread while the block runs."""
        finished = threading.Event()
        threading.Thread(target=self._beat, args=(db.engine, finished), daemon=True).start()
        try:
            yield
        finally:
            finished.set()

    def _beat(self, engine: Engine, finished: threading.Event) -> None:
        while not finished.wait(BEAT_SECONDS):
            beat = self.update().values(
                heartbeat_at=now(), stage=self._stage, progress=self._progress
            )
            try:
                with engine.begin() as connection:
                    if not connection.execute(beat).rowcount:
                        self._lost.set()
            except SQLAlchemyError:
                log.warning("A heartbeat did not reach the database.")
