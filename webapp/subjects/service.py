"""Finding, adding and locking subjects, and caching what is derived from them."""

import re
from collections.abc import Callable
from functools import lru_cache, partial, wraps
from typing import TypeVar

from sqlalchemy import select, update
from sqlalchemy.exc import IntegrityError

from engine.errors import InputError
from femap.names import tidy_code
from webapp import storage
from webapp.database import after_commit, db, lock_row
from webapp.studies.models import Study
from webapp.subjects.models import Subject

T = TypeVar("T")

SUBJECTS_KEPT = 1024


def find_subject(code: str) -> Subject | None:
    return db.session.scalar(select(Subject).filter_by(code_key=tidy_code(code).casefold()))


def subject_coded(code: str) -> Subject:
    subject = find_subject(code)
    if subject is None:
        raise InputError(f"There is no subject “{code}”.")
    return subject


def subjects_of(study: Study) -> list[Subject]:
    """Return a study's subjects in natural order, with p2 before p10."""
    subjects = db.session.scalars(select(Subject).filter_by(study_id=study.id))
    return sorted(subjects, key=lambda s: re.sub(r"\d+", lambda n: n[0].zfill(12), s.code_key))


def add_subject(study: Study, code: str) -> Subject:
    code = tidy_code(code)
    subject = Subject(study=study, code=code, code_key=code.casefold())
    db.session.add(subject)
    try:
        db.session.flush()
    except IntegrityError as error:
        db.session.rollback()
        raise InputError(f"The code “{code}” is taken. Choose another.") from error
    after_commit(partial(storage.make_folder, subject.folder))
    return subject


def lock_subject(subject_id: str) -> None:
    """Lock a subject against other writers until the commit. Raise if it has been erased."""
    if not lock_row("subject", subject_id):
        raise InputError("This subject has been erased.")


def lock_if_unchanged(subject_id: str, revision: int) -> bool:
    """Lock a subject, and return whether they still exist at this revision."""
    latest = select(Subject.revision).filter_by(id=subject_id)
    return bool(lock_row("subject", subject_id)) and db.session.scalar(latest) == revision


def mark_changed(subject_id: str) -> None:
    """Raise a subject's revision, which invalidates what `until_changed` has cached."""
    db.session.execute(
        update(Subject).filter_by(id=subject_id).values(revision=Subject.revision + 1)
    )


def begin_change(subject_id: str) -> None:
    """Lock a subject, invalidate its caches and expire loaded rows. Call it before any change."""
    lock_subject(subject_id)
    mark_changed(subject_id)
    db.session.expire_all()


def until_changed(compute: Callable[[Subject], T]) -> Callable[[Subject], T]:
    """Cache a function of a subject until the subject's revision changes.

    Threads share the value, so it must hold no rows and never be altered.
    """

    @lru_cache(maxsize=SUBJECTS_KEPT)
    def at_revision(database: object, subject_id: str, revision: int) -> T:
        return compute(db.session.get_one(Subject, subject_id))

    @wraps(compute)
    def cached(subject: Subject) -> T:
        return at_revision(db.engine, subject.id, subject.revision)

    return cached
