"""The tables of studies, their own labels, members and invitations."""

from enum import IntEnum
from typing import Any

from sqlalchemy import JSON, UniqueConstraint, false
from sqlalchemy.orm import Mapped, mapped_column, relationship

from webapp.accounts.models import Account
from webapp.database import Row, belongs_to, refers_to


class Role(IntEnum):
    """A person's role in a study. Each role may do everything that the lower ones may."""

    RATER = 1  # labels blind, and sees nothing else
    EDITOR = 2
    OWNER = 3  # invites people and erases subjects


class Study(Row):
    __tablename__ = "study"

    name: Mapped[str]
    # None for a study made on the command line: it belongs to the first account.
    owner_id: Mapped[str | None] = refers_to("account")
    trial_settings: Mapped[dict[str, Any] | None] = mapped_column(JSON)  # None for the defaults

    own_labels: Mapped[list["OwnLabel"]] = relationship(
        back_populates="study",
        order_by="OwnLabel.created_at",
        cascade="all, delete-orphan",
        passive_deletes=True,
    )

    @property
    def study(self) -> "Study":
        return self


class OwnLabel(Row):
    """A label that a study adds to the seven.

    A retired one is no longer offered, but earlier models and categories may still bear it.
    """

    __tablename__ = "own_label"
    __table_args__ = (UniqueConstraint("study_id", "name"),)

    study_id: Mapped[str] = belongs_to("study")
    name: Mapped[str]
    retired: Mapped[bool] = mapped_column(default=False, server_default=false())
    # The label that a retired one was renamed to or merged into. Its old name now resolves to that.
    became: Mapped[str | None]
    # Whether only blind raters have used it, in which case other raters are not offered it.
    is_private: Mapped[bool] = mapped_column(default=False, server_default=false())

    study: Mapped[Study] = relationship(back_populates="own_labels")


class Member(Row):
    """A person's membership of a study that they do not own."""

    __tablename__ = "member"
    __table_args__ = (UniqueConstraint("study_id", "account_id"),)

    study_id: Mapped[str] = belongs_to("study")
    account_id: Mapped[str] = belongs_to("account")
    role: Mapped[int]

    study: Mapped[Study] = relationship()
    account: Mapped[Account] = relationship()


class Invitation(Row):
    """An invitation to a study, whose random id is the secret in a single-use link."""

    __tablename__ = "invitation"

    study_id: Mapped[str] = belongs_to("study")
    role: Mapped[int]

    study: Mapped[Study] = relationship()
