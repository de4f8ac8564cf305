"""The table that caches each recording's part in its study's results."""

from typing import Any, TypedDict

from sqlalchemy import JSON, String, UniqueConstraint
from sqlalchemy.orm import Mapped, mapped_column

from webapp.database import Row, belongs_to


class ResultFacts(TypedDict):
    """What pages and methods.txt say about a recording, apart from its arrays."""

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
    shortest_window: float | None  # among its own trials, in seconds
    peak_until: float | None  # the study's shortest window when its trials were cut


class StoredResult(Row):
    """A cache of one recording's part in its study's results, valid while its stamp is."""

    __tablename__ = "result"
    __table_args__ = (UniqueConstraint("recording_id"),)

    recording_id: Mapped[str] = belongs_to("recording")
    analysis_id: Mapped[str | None] = belongs_to("analysis")  # deleted with a withdrawn model
    stamp: Mapped[str] = mapped_column(String(80))  # a digest of its inputs
    facts: Mapped[ResultFacts] = mapped_column(JSON)
    # Keep this order, since SQLite reads through a row's earlier values to reach a later one.
    shares: Mapped[bytes | None] = mapped_column(deferred=True)  # `Shares`
    courses: Mapped[bytes | None] = mapped_column(deferred=True)  # `CourseSums`
    trials: Mapped[bytes | None] = mapped_column(deferred=True)  # `RecordingTrials`
