"""The tables of accounts, browser sessions and failed logins."""

from flask_login import UserMixin
from sqlalchemy.orm import Mapped, mapped_column

from webapp.database import Row, belongs_to


class Account(UserMixin, Row):
    __tablename__ = "account"

    name: Mapped[str]
    name_key: Mapped[str] = mapped_column(unique=True)  # case-folded
    password_hash: Mapped[str]


class Login(Row):
    """One browser's session, whose cookie holds this row's id and works only while it exists."""

    __tablename__ = "login"

    account_id: Mapped[str] = belongs_to("account")


class LoginAttempt(Row):
    """A recent failed login. The name is hashed, since people type passwords into that field."""

    __tablename__ = "login_attempt"

    name_digest: Mapped[str] = mapped_column(index=True)
    address_digest: Mapped[str] = mapped_column(index=True)
