"""The one way that a view loads a row: only for those who may see its study."""

from typing import NoReturn, Protocol, TypeVar

from flask import abort

from webapp.accounts.guard import me
from webapp.database import db
from webapp.studies.models import Study
from webapp.studies.service import studies_of


class InStudy(Protocol):
    @property
    def study(self) -> Study: ...


R = TypeVar("R", bound=InStudy)


def load(kind: type[R], row_id: str) -> R:
    row = db.session.get(kind, row_id)
    if row is None or row.study not in studies_of(me()):
        not_found()
    return row


def not_found() -> NoReturn:
    # The same answer for what is gone and what is someone else's, so that neither can be probed.
    abort(404, "There is nothing here. It may have been removed, or belong to another study.")
