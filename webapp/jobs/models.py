"""The table of jobs, and their states."""

from datetime import datetime, timedelta
from enum import StrEnum
from typing import Any

from sqlalchemy import JSON, String, false
from sqlalchemy.orm import Mapped, mapped_column

from webapp.database import Row, belongs_to, now
from webapp.jobs.kinds import Kind


class State(StrEnum):
    QUEUED = "queued"
    RUNNING = "running"
    DONE = "done"
    FAILED = "failed"
    CANCELLED = "cancelled"


ACTIVE = (State.QUEUED, State.RUNNING)
STOPPED = (State.FAILED, State.CANCELLED)
SILENCE = timedelta(seconds=20)
"""How long a running job can go without a heartbeat before its worker is presumed dead."""


class Job(Row):
    """The state of one piece of work. The broker only carries its id."""

    __tablename__ = "job"

    kind: Mapped[str]
    subject_id: Mapped[str] = belongs_to("subject")
    recording_id: Mapped[str | None] = belongs_to("recording")
    options: Mapped[dict[str, Any]] = mapped_column(JSON, default=dict)
    state: Mapped[str] = mapped_column(default=State.QUEUED, index=True)
    stage: Mapped[str] = mapped_column(default="")
    progress: Mapped[float] = mapped_column(default=0.0)
    message: Mapped[str] = mapped_column(default="")
    # Whether it failed because of its input, so that a retry would fail too.
    is_refused: Mapped[bool] = mapped_column(default=False, server_default=false())
    attempts: Mapped[int] = mapped_column(default=0)
    # A new token for each attempt, so that a worker presumed dead can no longer write.
    claim: Mapped[str | None] = mapped_column(String(20))
    heartbeat_at: Mapped[datetime | None]
    finished_at: Mapped[datetime | None]

    @property
    def title(self) -> str:
        return Kind(self.kind).heading

    @property
    def is_active(self) -> bool:
        return self.state in ACTIVE

    @property
    def is_silent(self) -> bool:
        return self.heartbeat_at is not None and now() - self.heartbeat_at > SILENCE / 2

    @property
    def has_stopped(self) -> bool:
        """Whether the job failed or was cancelled."""
        return self.state in STOPPED

    @property
    def can_be_dismissed(self) -> bool:
        """Whether the job has stopped and may be deleted.

        A recording's job stays because its page shows the message. A demo's job stays because it
        marks the subject as drawn.
        """
        return self.has_stopped and self.recording_id is None and self.kind != Kind.DEMO
