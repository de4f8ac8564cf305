"""Keeping what is costly to work out about a subject, for as long as the subject is unchanged."""

from collections.abc import Callable
from functools import lru_cache, wraps
from typing import TypeVar

from webapp.database import db
from webapp.subjects.models import Subject

T = TypeVar("T")

SUBJECTS_KEPT = 1024


def until_changed(compute: Callable[[Subject], T]) -> Callable[[Subject], T]:
    """The value is shared between threads, so it must hold no rows and never be altered."""

    @lru_cache(maxsize=SUBJECTS_KEPT)
    def at_revision(database: object, subject_id: str, revision: int) -> T:
        return compute(db.session.get_one(Subject, subject_id))

    @wraps(compute)
    def cached(subject: Subject) -> T:
        return at_revision(db.engine, subject.id, subject.revision)

    return cached
