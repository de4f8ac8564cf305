"""The table of trained models."""

from enum import StrEnum
from typing import Any, TypedDict

from sqlalchemy import JSON, BigInteger, UniqueConstraint
from sqlalchemy.orm import Mapped, mapped_column, relationship

from engine.versions import RECOGNISERS, is_current
from webapp.database import Row, belongs_to, made_by_versions
from webapp.recordings.calibration import Source
from webapp.studies.models import Study
from webapp.subjects.models import Subject


class StoredCategory(TypedDict):
    id: str
    name: str
    label: str
    frames: int
    amplitude: float | None


class ModelStatus(StrEnum):
    """Whether a model's analyses count as results."""

    ADOPTED = "adopted"
    WAITING = "waiting"  # for the comparison with the results, then perhaps for a person's choice
    DECLINED = "declined"


class StoredModel(Row):
    """A trained model with its FEMap and all that went into it.

    Only its status and the names of its labels can change.
    """

    __tablename__ = "model"
    __table_args__ = (UniqueConstraint("subject_id", "number"),)

    subject_id: Mapped[str] = belongs_to("subject")
    number: Mapped[int]
    preset: Mapped[str]
    seed: Mapped[int] = mapped_column(BigInteger)
    settings: Mapped[dict[str, Any]] = mapped_column(JSON)
    version: Mapped[str]  # of FEMap Lab
    versions: Mapped[dict[str, int]] = made_by_versions()
    # If an upgrade trained it, the number of the original model whose labels it has.
    upgraded_from: Mapped[int | None] = mapped_column("stands_for")
    status: Mapped[str] = mapped_column(
        "standing", default=ModelStatus.ADOPTED, server_default="adopted"
    )
    sources: Mapped[list[Source]] = mapped_column(JSON)
    checksums: Mapped[dict[str, str]] = mapped_column(JSON)  # by recording id
    labels: Mapped[list[str]] = mapped_column(JSON)
    categories: Mapped[list[StoredCategory]] = mapped_column(JSON)
    cells: Mapped[list[list[int]]] = mapped_column(JSON)  # indices into `categories`
    arrays: Mapped[bytes] = mapped_column(deferred=True)
    # What the FEMap is drawn from: `blend`, `mixture`, `u_matrix`, the representatives' `pictures`.
    map_arrays: Mapped[bytes] = mapped_column(deferred=True)

    subject: Mapped[Subject] = relationship()

    @property
    def study(self) -> Study:
        return self.subject.study

    @property
    def origin(self) -> int:
        """The number of the model that it was upgraded from, or else its own number."""
        return self.upgraded_from or self.number

    @property
    def is_runnable(self) -> bool:
        """Whether this version computes the features that it was trained on."""
        return is_current(self.versions, RECOGNISERS)

    @property
    def generation(self) -> list[int]:
        """The model's stage versions, which sort by age. Only analyses with equal ones compare."""
        return [self.versions[stage] for stage in RECOGNISERS]

    @property
    def upgrade_note(self) -> str | None:
        if not self.upgraded_from:
            return None
        return (
            f"This version of FEMap Lab reads faces in another way, so model {self.number} was "
            f"trained from the labels of model {self.upgraded_from}. Earlier analyses stay as they "
            "are until you ask for them again."
        )

    @property
    def cell_labels(self) -> list[list[str]]:
        return [[self.categories[cell]["label"] for cell in row] for row in self.cells]
