from pathlib import Path

from sqlalchemy.orm import Mapped, mapped_column, relationship

from webapp import storage
from webapp.database import Row, belongs_to
from webapp.studies.models import Study


class Subject(Row):
    __tablename__ = "subject"

    study_id: Mapped[str] = belongs_to("study")
    code: Mapped[str]
    code_key: Mapped[str] = mapped_column(unique=True)  # case-folded

    study: Mapped[Study] = relationship()

    @property
    def folder(self) -> Path:
        return storage.subjects_folder() / self.id
