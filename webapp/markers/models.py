from sqlalchemy import UniqueConstraint
from sqlalchemy.orm import Mapped, mapped_column, relationship

from webapp.database import Row, belongs_to, refers_to
from webapp.studies.models import Study


class MarkerTable(Row):
    """An imported table. It is not edited: a corrected one takes its place, with a new id."""

    __tablename__ = "marker_table"

    study_id: Mapped[str] = belongs_to("study")
    name: Mapped[str]
    author_id: Mapped[str | None] = refers_to("account")

    study: Mapped[Study] = relationship()


class Marker(Row):
    """A table's row. The recordings that it lands on are worked out whenever it is read."""

    __tablename__ = "marker"

    table_id: Mapped[str] = belongs_to("marker_table")
    number: Mapped[int]  # the row, as a spreadsheet shows it
    name: Mapped[str]
    start: Mapped[int]  # ticks
    end: Mapped[int]  # just past the last tick
    # Whom it is for. Text, since the subject or the file may be added later; empty for all.
    subject_key: Mapped[str] = mapped_column(index=True)
    group: Mapped[str]
    visit: Mapped[str]
    file: Mapped[str]
    # Set if it is for one recording only: imported on its page, or placed by 0.1.0.
    recording_id: Mapped[str | None] = belongs_to("recording")
    # False if there was no recording to hold its end against when it was imported.
    is_checked: Mapped[bool]

    table: Mapped[MarkerTable] = relationship()

    @property
    def study(self) -> Study:
        return self.table.study


class Omission(Row):
    """A person has taken a table's marker off one recording."""

    __tablename__ = "omission"
    __table_args__ = (UniqueConstraint("marker_id", "recording_id"),)

    marker_id: Mapped[str] = belongs_to("marker")
    recording_id: Mapped[str] = belongs_to("recording")
