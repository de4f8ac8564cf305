"""The takes of a calibration recording, where a person has corrected what the app found."""

from sqlalchemy import JSON, UniqueConstraint, select
from sqlalchemy.orm import Mapped, mapped_column

from webapp.database import Row, belongs_to, db
from webapp.recordings.models import Recording

Takes = list[list[int]]
"""Each take's start and end in ticks, in order. They are lists, as JSON gives them back."""


class CorrectedTakes(Row):
    """A person's corrections of a recording's takes.

    They are times in the file, so they stay valid if it is read again or described anew.
    """

    __tablename__ = "corrected_takes"
    __table_args__ = (UniqueConstraint("recording_id"),)

    recording_id: Mapped[str] = belongs_to("recording")
    takes: Mapped[Takes] = mapped_column(JSON)


def corrected_takes(subject_id: str) -> dict[str, Takes]:
    """Return a subject's corrected takes, by recording id."""
    query = select(CorrectedTakes).join(Recording).where(Recording.subject_id == subject_id)
    return {row.recording_id: row.takes for row in db.session.scalars(query)}
