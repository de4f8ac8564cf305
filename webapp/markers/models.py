"""The tables of imported markers, their omissions and the recordings' offsets."""

from typing import Any

from sqlalchemy import JSON, Double, UniqueConstraint
from sqlalchemy.orm import Mapped, mapped_column, relationship

from webapp.database import Row, belongs_to, refers_to
from webapp.studies.models import Study


class MarkerTable(Row):
    """An imported table of markers. It is never edited: a correction replaces it under a new id."""

    __tablename__ = "marker_table"

    study_id: Mapped[str] = belongs_to("study")
    name: Mapped[str]
    author_id: Mapped[str | None] = refers_to("account")
    # A description of whom the file's name or the importer narrowed it to.
    narrowed_to: Mapped[str] = mapped_column(server_default="")
    source: Mapped[str] = mapped_column(server_default="")  # a digest of the path it came from
    further_columns: Mapped[list[str]] = mapped_column(JSON, server_default="[]", deferred=True)

    study: Mapped[Study] = relationship()


class Marker(Row):
    """One row of a marker table. The recordings that it lands on are worked out when it is read."""

    __tablename__ = "marker"

    table_id: Mapped[str] = belongs_to("marker_table")
    number: Mapped[int]  # the row, as a spreadsheet shows it
    name: Mapped[str]
    onset: Mapped[float] = mapped_column(Double, server_default="0")  # seconds on the table's clock
    duration: Mapped[float | None] = mapped_column(Double)
    further: Mapped[list[Any]] = mapped_column(JSON, server_default="[]")  # by `further_columns`
    # Whom the row is for; empty for all. These are text, since the subject or the file may be added
    # later.
    subject_key: Mapped[str] = mapped_column(index=True)
    group: Mapped[str]
    visit: Mapped[str]
    file: Mapped[str]
    entities: Mapped[str] = mapped_column(server_default="")
    clock: Mapped[str] = mapped_column(server_default="log")
    # Set if it is for one recording only, as when it was imported on that page.
    recording_id: Mapped[str | None] = belongs_to("recording")
    # False if the unit of its times was assumed, and there was no recording to check that against.
    is_checked: Mapped[bool]

    table: Mapped[MarkerTable] = relationship()

    @property
    def study(self) -> Study:
        return self.table.study


SCOPE_COLUMNS = (
    *(Marker.subject_key, Marker.group, Marker.visit, Marker.file),
    *(Marker.entities, Marker.clock, Marker.recording_id),
)
"""The columns that say whom a marker is for, in the order of the library's `Scope`."""


class Omission(Row):
    """A record that a person removed a table's marker from one recording."""

    __tablename__ = "omission"
    __table_args__ = (UniqueConstraint("marker_id", "recording_id"),)

    marker_id: Mapped[str] = belongs_to("marker")
    recording_id: Mapped[str] = belongs_to("recording")


class Offset(Row):
    """The time in a recording at which the clock of a log reads 0."""

    __tablename__ = "clock_offset"
    __table_args__ = (UniqueConstraint("recording_id"),)

    recording_id: Mapped[str] = belongs_to("recording")
    seconds: Mapped[float] = mapped_column(Double)
    is_from_manifest: Mapped[bool]
