"""Access control: views load every row through `load`, which checks the user's role."""

from typing import NoReturn, Protocol, TypeVar

from flask import abort

from webapp.accounts.guard import current_account
from webapp.database import find
from webapp.studies.models import Role, Study
from webapp.studies.service import role_of


class InStudy(Protocol):
    @property
    def study(self) -> Study: ...


R = TypeVar("R", bound=InStudy)


def load(kind: type[R], row_id: str, least: Role = Role.EDITOR) -> R:
    """Return a row if the user has at least that role in its study, or abort with 403 or 404."""
    row = find(kind, row_id)
    role = row and role_of(current_account(), row.study)
    if row is None or not role:
        not_found()
    if role < least:
        abort(
            403, f"This is for the study's {least.name.lower()}. Your role is {role.name.lower()}."
        )
    return row


def not_found() -> NoReturn:
    # The same answer for what is gone and what is someone else's, so that neither can be probed.
    abort(404)
