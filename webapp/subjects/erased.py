"""Knowing an erased subject's code again without keeping it."""

import hmac
import secrets

from sqlalchemy import delete, select

from webapp.database import db
from webapp.names import name_key
from webapp.subjects.models import ErasedCode


def remember_erased(code: str) -> None:
    salt = secrets.token_hex(16)
    db.session.add(ErasedCode(salt=salt, digest=_digest(salt, code)))


def was_erased(code: str) -> bool:
    return bool(_matches(code))


def forget_erased(code: str) -> None:
    db.session.execute(delete(ErasedCode).where(ErasedCode.id.in_(_matches(code))))


def _matches(code: str) -> list[str]:
    rows = db.session.execute(select(ErasedCode.id, ErasedCode.salt, ErasedCode.digest))
    return [id_ for id_, salt, digest in rows if digest == _digest(salt, code)]


def _digest(salt: str, code: str) -> str:
    # Not keyed with the installation's secret, which is no part of a backup.
    return hmac.new(salt.encode(), name_key(code).encode(), "sha256").hexdigest()
