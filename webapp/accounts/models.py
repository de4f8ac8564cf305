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
