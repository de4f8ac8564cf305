from typing import Any, TypedDict

from sqlalchemy import JSON, BigInteger, UniqueConstraint
from sqlalchemy.orm import Mapped, mapped_column, relationship

from webapp.database import Row, belongs_to
from webapp.recordings.calibration import Source
from webapp.studies.models import Study
from webapp.subjects.models import Subject


class TrainedCategory(TypedDict):
    id: str
    name: str
    label: str
    frames: int


class Model(Row):
    """A trained model with its FEMap and all that went into it. It never changes."""

    __tablename__ = "model"
    __table_args__ = (UniqueConstraint("subject_id", "number"),)

    subject_id: Mapped[str] = belongs_to("subject")
    number: Mapped[int]
    preset: Mapped[str]
    seed: Mapped[int] = mapped_column(BigInteger)
    settings: Mapped[dict[str, Any]] = mapped_column(JSON)
    version: Mapped[str]
    sources: Mapped[list[Source]] = mapped_column(JSON)
    checksums: Mapped[dict[str, str]] = mapped_column(JSON)  # by recording id
    labels: Mapped[list[str]] = mapped_column(JSON)
    categories: Mapped[list[TrainedCategory]] = mapped_column(JSON)
    cells: Mapped[list[list[int]]] = mapped_column(JSON)  # indices into `categories`
    arrays: Mapped[bytes] = mapped_column(deferred=True)
    # What the FEMap is drawn from: `blend`, `mixture`, `u_matrix`, the representatives' `pictures`.
    map_arrays: Mapped[bytes] = mapped_column(deferred=True)

    subject: Mapped[Subject] = relationship()

    @property
    def study(self) -> Study:
        return self.subject.study

    @property
    def cell_labels(self) -> list[list[str]]:
        return [[self.categories[cell]["label"] for cell in row] for row in self.cells]
