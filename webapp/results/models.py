from typing import Any, TypedDict

from sqlalchemy import JSON, String, UniqueConstraint
from sqlalchemy.orm import Mapped, mapped_column

from webapp.database import Row, belongs_to


class ResultFacts(TypedDict):
    """What pages and methods.txt say of a recording, beside its numbers."""

    names: dict[str, Any]  # its subject, group, visit and recording, as in the trial table
    checksum: str
    is_posed: bool
    generation: list[int] | None  # of the model that analysed it
    is_trained_on: bool  # by that model, in whole or in part
    is_due: bool  # it waits to be read, measured, or analysed by an up-to-date model
    left_out: str | None  # one of `CAUSES`, if none of its trials count
    apex_sizes: dict[str, float]  # by label
    tallies: dict[str, dict[str, list[int]]]  # by marker table
    summary: list[float | None] | None  # `recording_summary.NUMBERS`, in their order
    trials: int
    shortest_window: float | None  # its own, in seconds
    peak_until: float | None  # the study's shortest, which its trials were cut with


class StoredResult(Row):
    """A recording's part in its study's results. It is derived, and used while its stamp holds."""

    __tablename__ = "result"
    __table_args__ = (UniqueConstraint("recording_id"),)

    recording_id: Mapped[str] = belongs_to("recording")
    analysis_id: Mapped[str | None] = belongs_to("analysis")  # it goes with a withdrawn model
    stamp: Mapped[str] = mapped_column(String(80))  # a digest of its inputs
    facts: Mapped[ResultFacts] = mapped_column(JSON)
    # In this order, since SQLite reads through a row's earlier values to reach a later one.
    shares: Mapped[bytes | None] = mapped_column(deferred=True)  # `Shares`
    courses: Mapped[bytes | None] = mapped_column(deferred=True)  # `CourseSums`
    trials: Mapped[bytes | None] = mapped_column(deferred=True)  # `RecordingTrials`
