from collections.abc import Sequence

from sqlalchemy import ColumnElement, or_, select

from webapp.accounts.models import Account
from webapp.accounts.service import first_account
from webapp.database import db
from webapp.messages import tidy_name
from webapp.studies.models import Study

DEFAULT_NAME = "My study"


def owned_by(account: Account | None) -> ColumnElement[bool]:
    """None stands for the command line, which acts as the first account."""
    first = first_account()
    if account is None or account is first:
        return or_(Study.owner_id.is_(None), Study.owner_id == (first.id if first else None))
    return Study.owner_id == account.id


def studies_of(account: Account | None) -> Sequence[Study]:
    query = select(Study).where(owned_by(account)).order_by(Study.created_at)
    return db.session.scalars(query).all()


def study_named(name: str | None, owner: Account | None) -> Study:
    """The owner's study of that name, or their default one. It is created if need be."""
    name = tidy_name(name or DEFAULT_NAME, "study's name", 100)
    for study in studies_of(owner):
        if study.name.casefold() == name.casefold():
            return study
    study = Study(name=name, owner_id=owner.id if owner else None)
    db.session.add(study)
    db.session.flush()
    return study
