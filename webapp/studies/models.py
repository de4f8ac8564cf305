from sqlalchemy import UniqueConstraint
from sqlalchemy.orm import Mapped, relationship

from webapp.database import Row, belongs_to, refers_to


class Study(Row):
    __tablename__ = "study"

    name: Mapped[str]
    # None for a study made on the command line: it belongs to the first account.
    owner_id: Mapped[str | None] = refers_to("account")

    own_labels: Mapped[list["OwnLabel"]] = relationship(
        order_by="OwnLabel.created_at", cascade="all, delete-orphan", passive_deletes=True
    )

    @property
    def study(self) -> "Study":
        return self


class OwnLabel(Row):
    """A label that a study adds to the seven."""

    __tablename__ = "own_label"
    __table_args__ = (UniqueConstraint("study_id", "name"),)

    study_id: Mapped[str] = belongs_to("study")
    name: Mapped[str]
