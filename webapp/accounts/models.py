from flask_login import UserMixin
from sqlalchemy import String
from sqlalchemy.orm import Mapped, mapped_column

from webapp.database import Row, new_id


class Account(UserMixin, Row):
    __tablename__ = "account"

    name: Mapped[str]
    name_key: Mapped[str] = mapped_column(unique=True)  # case-folded
    password_hash: Mapped[str]
    # What the login cookie holds. Replacing it ends every session.
    session_key: Mapped[str] = mapped_column(String(20), unique=True, default=new_id)

    def get_id(self) -> str:
        return self.session_key


class LoginAttempt(Row):
    """A recent login that did not succeed. People do type passwords as names, hence the digest."""

    __tablename__ = "login_attempt"

    name_digest: Mapped[str] = mapped_column(index=True)
    address_digest: Mapped[str] = mapped_column(index=True)
