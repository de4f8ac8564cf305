"""Limits password guessing, across all the processes of a server."""

from datetime import timedelta

from flask import abort
from sqlalchemy import delete, func, select

from femap.names import tidy_name
from webapp.accounts.models import Account, LoginAttempt
from webapp.accounts.service import authenticate, digest
from webapp.database import db, now

MINUTES = 15
TRIES_FOR_A_NAME = 10
TRIES_FROM_AN_ADDRESS = 50


def log_in(name: str, password: str, address: str) -> Account:
    by_name = {"name_digest": digest(tidy_name(name, "name", 60).casefold())}
    by_address = {"address_digest": digest(address)}
    expired = LoginAttempt.created_at < now() - timedelta(minutes=MINUTES)
    db.session.execute(delete(LoginAttempt).where(expired))
    # Noted before it is counted, so that guesses sent together cannot all pass as the first.
    attempt = LoginAttempt(**by_name, **by_address)
    db.session.add(attempt)
    db.session.commit()
    if _count(by_name) > TRIES_FOR_A_NAME or _count(by_address) > TRIES_FROM_AN_ADDRESS:
        db.session.delete(attempt)  # or trying on would keep the block alive
        db.session.commit()
        abort(429, f"There have been too many wrong passwords. Try again in {MINUTES} minutes.")
    account = authenticate(name, password)
    db.session.execute(delete(LoginAttempt).filter_by(**by_name))
    db.session.commit()
    return account


def _count(like: dict[str, str]) -> int:
    return db.session.scalar(select(func.count()).select_from(LoginAttempt).filter_by(**like)) or 0
