"""Taking up again the jobs whose worker has died."""

import time
from datetime import datetime

from sqlalchemy import select

from webapp.database import db, now
from webapp.jobs.models import SILENCE, Job, State
from webapp.jobs.run import Run
from webapp.jobs.runner import MAX_ATTEMPTS, try_again

SWEEP_SECONDS = 3
KEEPS_DYING = (
    f"Its worker died {MAX_ATTEMPTS} times while on it. The machine may be short of memory, or "
    "the file may be damaged."
)


class Sweeper:
    """Gives a job up only when two sweeps in turn find the same old heartbeat.

    A live worker's looks old too, for a moment after the database was away or the machine slept,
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
