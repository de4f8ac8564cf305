from typing import Any, TypedDict

from sqlalchemy import JSON, String, UniqueConstraint
from sqlalchemy.orm import Mapped, mapped_column

from webapp.database import Row, belongs_to


class Facts(TypedDict):
    """What pages and methods.txt say of a recording, beside its numbers."""

    names: dict[str, Any]  # its subject, group, visit and recording, as in the trial table
    checksum: str
    is_posed: bool
    generation: list[int] | None  # of the model that analysed it
    is_due: bool  # it waits to be read, measured, or analysed by an up-to-date model
    left_out: str | None  # one of `CAUSES`, if none of its trials count
    frames_left_out: dict[str, int]  # by rule
    apex_sizes: dict[str, float]  # by label
    measures: list[str]
    conditions: list[str]  # those of its time courses


class StoredResult(Row):
    """A recording's part in its study's results. It is derived, and used while its stamp holds."""

    __tablename__ = "result"
    __table_args__ = (UniqueConstraint("recording_id"),)

    recording_id: Mapped[str] = belongs_to("recording")
    analysis_id: Mapped[str | None] = belongs_to("analysis")  # it goes with a withdrawn model
    stamp: Mapped[str] = mapped_column(String(80))
    facts: Mapped[Facts] = mapped_column(JSON)
    # By column, each trial's number, stimulus, onset and further values. Empty without trials.
    about: Mapped[dict[str, list[Any]]] = mapped_column(JSON)
    trials: Mapped[bytes | None] = mapped_column(deferred=True)  # `Trials.values`
    courses: Mapped[bytes | None] = mapped_column(deferred=True)  # of `CourseSums`
    shares: Mapped[bytes | None] = mapped_column(deferred=True)  # `Shares`
