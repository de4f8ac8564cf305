"""The table that caches each paired recording's measures."""

from sqlalchemy import String, UniqueConstraint
from sqlalchemy.orm import Mapped, mapped_column

from webapp.database import Row, belongs_to


class StoredSeries(Row):
    """A cache of the measures that synchrony needs from one recording, valid while its stamp is."""

    __tablename__ = "pair_series"
    __table_args__ = (UniqueConstraint("recording_id"),)

    recording_id: Mapped[str] = belongs_to("recording")
    stamp: Mapped[str] = mapped_column(String(80))  # a digest of its inputs
    data: Mapped[bytes]
