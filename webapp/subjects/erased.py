"""Recognising the codes of erased subjects from salted hashes, without keeping the codes."""

import hmac
import re
import secrets
from functools import cache

from sqlalchemy import delete, select

from femap.names import name_key
from webapp.accounts.models import Account
from webapp.database import db
from webapp.studies.models import Role, Study
from webapp.studies.service import role_of, studies_edited_by
from webapp.subjects.models import ErasedCode, Subject

ERASED = "(erased)"
MAX_WORDS = 4  # in a code that is looked for within a text


def remember_erased(code: str, study: Study) -> None:
    salt, accounts = secrets.token_hex(16), db.session.scalars(select(Account)).all()
    editors = [each.id for each in accounts if (role_of(each, study) or 0) >= Role.EDITOR]
    db.session.add(
        ErasedCode(salt=salt, digest=_digest(salt, code), study_id=study.id, known_to=editors)
    )


def was_erased(code: str, asker: Account | None = None) -> bool:
    """Return whether a code was erased in a study that `asker` may know of, or in any if None."""
    return bool(_erasures(code, asker))


def forget_erased(code: str, asker: Account | None = None) -> None:
    db.session.execute(delete(ErasedCode).where(ErasedCode.id.in_(_erasures(code, asker))))


def _erasures(code: str, asker: Account | None) -> list[str]:
    """Return the ids of a code's erasures, except those in studies that are hidden from `asker`."""
    if not (found := ErasedCodes().matches(code)) or asker is None:
        return found
    visible = {None, *(study.id for study in studies_edited_by(asker))}
    rows = db.session.scalars(select(ErasedCode).where(ErasedCode.id.in_(found)))
    return [row.id for row in rows if row.study_id in visible or asker.id in row.known_to]


def is_telling(code: str) -> bool:
    """Return whether a code is distinctive enough to search for in other text.

    A short or numeric code, such as 1 or a, occurs in many names that have nothing to do with its
    owner.
    """
    return len(code) > 2 and not code.isdigit()


class ErasedCodes:
    """The erased codes of one study, or of all. A code that is in use again is not `in` them."""

    def __init__(self, study: Study | None = None) -> None:
        query = select(ErasedCode.id, ErasedCode.salt, ErasedCode.digest)
        if study:  # earlier versions did not keep an erasure's study
            query = query.where(ErasedCode.study_id.is_(None) | (ErasedCode.study_id == study.id))
        self._rows = db.session.execute(query).all()
        self._is_erased, self.hidden_in = cache(self._look_up), cache(self._hide)

    def __bool__(self) -> bool:
        return bool(self._rows)

    def __contains__(self, code: str) -> bool:
        return self._is_erased(code)

    def matches(self, code: str) -> list[str]:
        return [id_ for id_, salt, digest in self._rows if digest == _digest(salt, code)]

    def _look_up(self, code: str) -> bool:
        in_use = select(Subject.id).filter_by(code_key=name_key(code))
        return bool(self.matches(code)) and not db.session.scalar(in_use)

    def _hide(self, text: str) -> str:
        """Replace each distinctive erased code in the text with `ERASED`."""
        words = list(re.finditer(r"[^\W_]+", text)) if self else []
        for index, first in enumerate(words):
            for last in words[index : index + MAX_WORDS]:
                if is_telling(code := text[first.start() : last.end()]) and code in self:
                    return text[: first.start()] + ERASED + self._hide(text[last.end() :])
        return text


def _digest(salt: str, code: str) -> str:
    # Not keyed with the installation's secret, which is no part of a backup.
    return hmac.new(salt.encode(), name_key(code).encode(), "sha256").hexdigest()
