"""Who is in a study, and how they come to be."""

from collections.abc import Mapping, Sequence
from datetime import timedelta

from sqlalchemy import delete, select, update

from engine.errors import InputError
from webapp.accounts.models import Account
from webapp.database import db, lock_row, now
from webapp.pages import merged
from webapp.studies.models import Invitation, Member, Role, Study
from webapp.studies.service import role_of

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
