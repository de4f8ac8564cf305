"""Finding and adding accounts, and checking their passwords."""

import hmac
from functools import cache

from flask import current_app
from sqlalchemy import delete, select
from werkzeug.security import check_password_hash, generate_password_hash

from engine.errors import InputError
from femap.names import tidy_name
from webapp import storage
from webapp.accounts.models import Account, Login, LoginAttempt
from webapp.database import db

MIN_PASSWORD_LENGTH = 8


def find_account(name: str) -> Account | None:
    key = tidy_name(name, "name", 60).casefold()
    return db.session.scalar(select(Account).filter_by(name_key=key))


def first_account() -> Account | None:
    return db.session.scalar(select(Account).order_by(Account.created_at).limit(1))


def account_names() -> dict[str | None, str]:
    """Return account names by id, with a stand-in under None for labels that no account gave."""
    return {None: "(suggestions)"} | {a.id: a.name for a in db.session.scalars(select(Account))}


def add_account(name: str, password: str) -> Account:
    """Check the name and password, and add the account."""
    name = tidy_name(name, "name", 60)
    if find_account(name):
        raise InputError(f"There is already an account named “{name}”.")
    account = Account(name=name, name_key=name.casefold(), password_hash=_hash(password))
    db.session.add(account)
    db.session.flush()
    return account


def set_password(name: str, password: str) -> Account:
    """Replace an account's password, log it out everywhere, and lift any block on its logins."""
    account = find_account(name)
    if account is None:
        raise InputError(f"There is no account named “{name}”.")
    account.password_hash = _hash(password)
    db.session.execute(delete(Login).filter_by(account_id=account.id))
    db.session.execute(delete(LoginAttempt).filter_by(name_digest=digest(account.name_key)))
    return account


def digest(text: str) -> str:
    """Return a keyed hash of text that must not be stored or shown."""
    secret = current_app.config["SECRET_KEY"].encode()
    return hmac.new(secret, text.encode(), "sha256").hexdigest()[:32]


def _hash(password: str) -> str:
    if len(password) < MIN_PASSWORD_LENGTH:
        raise InputError(f"A password needs at least {MIN_PASSWORD_LENGTH} characters.")
    return generate_password_hash(password)


def setup_token() -> str | None:
    """Return the secret in the link that creates the first account, or None once there is one."""
    # Account names cannot contain a line break, so this never equals a name's digest.
    return None if first_account() else digest("first\naccount")


def add_first_account(name: str, password: str) -> Account:
    with storage.lock("accounts"):
        if first_account():
            raise InputError("The first account exists already. Log in with it.")
        return add_account(name, password)


def authenticate(name: str, password: str) -> Account:
    account = find_account(name)
    # An unknown name takes as long as a wrong password, so that names cannot be probed.
    matches = check_password_hash(account.password_hash if account else _decoy_hash(), password)
    if not (account and matches):
        raise InputError("That name and password do not match.")
    return account


@cache
def _decoy_hash() -> str:
    return generate_password_hash("")
