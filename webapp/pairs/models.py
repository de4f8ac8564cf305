from sqlalchemy import String, UniqueConstraint
from sqlalchemy.orm import Mapped, mapped_column

from webapp.database import Row, belongs_to


class StoredSeries(Row):
    """The few measures that a recording gives its pair. They are used while their stamp holds."""

    __tablename__ = "pair_series"
    __table_args__ = (UniqueConstraint("recording_id"),)

    recording_id: Mapped[str] = belongs_to("recording")
    stamp: Mapped[str] = mapped_column(String(80))  # a digest of its inputs
    data: Mapped[bytes]
