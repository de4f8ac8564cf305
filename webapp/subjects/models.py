"""The tables of subjects, and of what is recorded when one is erased."""

from datetime import date
from pathlib import Path
from typing import Any

from sqlalchemy import JSON, String
from sqlalchemy.orm import Mapped, mapped_column, relationship

from webapp import storage
from webapp.database import Row, belongs_to
from webapp.studies.models import Study


class Subject(Row):
    __tablename__ = "subject"

    study_id: Mapped[str] = belongs_to("study")
    code: Mapped[str]
    code_key: Mapped[str] = mapped_column(unique=True)  # case-folded
    group: Mapped[str | None]
    consent_date: Mapped[date | None]
    consent_scope: Mapped[str | None]
    keep_until: Mapped[date | None]
    # Rises with every change to the subject's data, so it can serve as a cache key.
    revision: Mapped[int] = mapped_column(default=0)
    # A cache of `webapp.status.Status`. The stamp names the revision and release that it is from.
    status: Mapped[dict[str, Any] | None] = mapped_column(JSON)
    status_stamp: Mapped[str | None]

    study: Mapped[Study] = relationship()

    @property
    def folder(self) -> Path:
        return storage.subjects_folder() / self.id

    @property
    def is_overdue(self) -> bool:
        """Whether the consent no longer covers keeping the data."""
        return self.keep_until is not None and self.keep_until < date.today()


class ErasedCode(Row):
    """A salted hash of an erased subject's code, so that an import does not bring them back."""

    __tablename__ = "erased_code"

    salt: Mapped[str]
    digest: Mapped[str]
    # These are not foreign keys, since they outlast the study. Erasures from before migration 0019
    # have no study.
    study_id: Mapped[str | None] = mapped_column(String(20))
    known_to: Mapped[list[str]] = mapped_column(JSON, server_default="[]")  # its editors' ids


class UnfinishedErasure(Row):
    """A record that deleted rows may still have files, or traces in SQLite's file, to remove."""

    __tablename__ = "unfinished_erasure"

    subject_id: Mapped[str | None] = mapped_column(String(20))  # names the folder, if there is one
