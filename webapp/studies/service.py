"""Finding, adding and renaming studies, and the people and labels that each has."""

from collections.abc import Mapping, Sequence
from datetime import timedelta

from sqlalchemy import delete, select, update

from engine.errors import InputError
from engine.labels import BASIC_LABELS
from femap.labels import (
    label_colours,
    spell,
)
from femap.names import name_key, tidy_name
from webapp.accounts.models import Account
from webapp.accounts.service import first_account
from webapp.database import db, lock_row, now
from webapp.pages import merged
from webapp.studies.models import Invitation, Member, OwnLabel, Role, Study

DEFAULT_NAME = "My study"


def owner_of(study: Study) -> Account | None:
    return db.session.get(Account, study.owner_id) if study.owner_id else first_account()


def role_of(account: Account, study: Study) -> Role | None:
    if owner_of(study) is account:
        return Role.OWNER
    role = db.session.scalar(
        select(Member.role).filter_by(study_id=study.id, account_id=account.id)
    )
    return Role(role) if role else None


def is_editor(account_id: str, study: Study) -> bool:
    return (role_of(db.session.get_one(Account, account_id), study) or 0) >= Role.EDITOR


def all_studies() -> Sequence[Study]:
    return db.session.scalars(select(Study).order_by(Study.created_at)).all()


def studies_of(account: Account) -> list[Study]:
    return [study for study in all_studies() if role_of(account, study)]


def studies_edited_by(account: Account) -> list[Study]:
    """Return the studies whose subjects and recordings the account may see."""
    return [study for study in all_studies() if (role_of(account, study) or 0) >= Role.EDITOR]


def tidy_study_name(name: str) -> str:
    return tidy_name(name, "study's name", 100)


def _named(name: str) -> list[Study]:
    key = tidy_study_name(name).casefold()
    return [study for study in all_studies() if study.name.casefold() == key]


def own_study(owner: Account | None, name: str | None = None) -> Study:
    """Return the owner's study of that name, or their default one, creating it if needed.

    An owner of None is the command line, which acts as the first account.
    """
    name = tidy_study_name(name or DEFAULT_NAME)
    for study in _named(name):
        if owner_of(study) is (owner or first_account()):
            return study
    study = Study(name=name, owner_id=owner.id if owner else None)
    db.session.add(study)
    db.session.flush()
    return study


def create_study(owner: Account, name: str) -> Study:
    lock_row("account", owner.id)  # a double click sends the form twice
    _check_unused(name, owner)
    return own_study(owner, name)


def _check_unused(name: str, owner: Account | None, besides: Study | None = None) -> None:
    if any(other is not besides and owner_of(other) is owner for other in _named(name)):
        raise InputError(f"You have a study named “{name}” already. Choose another name.")


def find_study(name_or_id: str) -> Study | None:
    """Find a study by name or id among all studies, for the command line."""
    found = _named(name_or_id) or [study for study in all_studies() if study.id == name_or_id]
    if len(found) > 1:
        ids = ", ".join(study.id for study in found)
        raise InputError(f"Several studies are named “{name_or_id}”. Give one of their ids: {ids}.")
    return found[0] if found else None


def study_named(name_or_id: str) -> Study:
    study = find_study(name_or_id)
    if study is None:
        names = ", ".join(f"“{each.name}”" for each in all_studies()) or "none"
        raise InputError(f"There is no study “{name_or_id}”. The studies here: {names}.")
    return study


def rename(study: Study, form: Mapping[str, str]) -> None:
    lock_row("study", study.id)
    db.session.expire(study)
    name = merged(form, {"name": study.name})["name"]
    _check_unused(name, owner_of(study), besides=study)
    study.name = tidy_study_name(name)


class Palette(dict[str, str]):
    """The colour of each label that a study has or had, in the order that they are shown."""

    def __init__(self, offered: Sequence[str], retired: Sequence[str]) -> None:
        super().__init__(label_colours([*offered, *retired]))
        self.offered = [*BASIC_LABELS, *offered]


def palette(study: Study) -> Palette:
    labels = study.own_labels
    return Palette([x.name for x in labels if not x.retired], [x.name for x in labels if x.retired])


def offered_label(study: Study, name: str) -> str | None:
    """Return the offered label that matches `name`, ignoring letter case, or None."""
    return next((x for x in palette(study).offered if name_key(x) == name_key(name)), None)


def current_name(study: Study, name: str) -> str:
    """Return a label as the study spells it, or what it became by a rename or a merge."""
    earlier = (
        x.became for x in study.own_labels if x.became and name_key(x.name) == name_key(name)
    )
    return offered_label(study, name) or next(earlier, name)


def use_label(study: Study, text: str, *, is_private: bool = False) -> str:
    """Return a label's `current_name`, and add it to the study if it is new."""
    if not offered_label(study, name := spell(text)):
        lock_row("study", study.id)  # two people may add the same label at once
        db.session.refresh(study, ["own_labels"])
    name = current_name(study, name)
    if own := next((label for label in study.own_labels if label.name == name), None):
        own.is_private = is_private and (own.is_private or own.retired)
        own.retired = False
    elif name not in BASIC_LABELS:
        study.own_labels.append(OwnLabel(name=name, retired=False, is_private=is_private))
    return name


INVITATION_DAYS = 7


def members_of(study: Study) -> Sequence[Member]:
    query = select(Member).filter_by(study_id=study.id).order_by(Member.created_at)
    return db.session.scalars(query).all()


def change_role(member: Member, form: Mapping[str, str]) -> None:
    lock_row("member", member.id)
    db.session.expire(member)
    member.role = Role(int(merged(form, {"role": member.role})["role"]))


def is_open(invitation: Invitation) -> bool:
    return now() - invitation.created_at < timedelta(days=INVITATION_DAYS)


def open_invitations(study: Study) -> list[Invitation]:
    query = select(Invitation).filter_by(study_id=study.id).order_by(Invitation.created_at)
    return list(filter(is_open, db.session.scalars(query)))


def invite(study: Study, role: Role) -> None:
    db.session.add(Invitation(study_id=study.id, role=role))


def accept(invitation: Invitation, account: Account) -> None:
    """Use the invitation up, unless the account has that role or a higher one already."""
    role = role_of(account, invitation.study)
    if role and role >= invitation.role:
        return
    if not db.session.scalar(
        delete(Invitation).filter_by(id=invitation.id).returning(Invitation.id)
    ):
        raise InputError("This invitation has just been used. Ask for a new one.")
    who = {"study_id": invitation.study_id, "account_id": account.id}
    if role:
        db.session.execute(update(Member).filter_by(**who).values(role=invitation.role))
    else:
        db.session.add(Member(**who, role=invitation.role))
