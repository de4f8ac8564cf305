import re

from sqlalchemy import select, update
from sqlalchemy.exc import IntegrityError

from engine.errors import InputError
from webapp import storage
from webapp.database import db
from webapp.names import tidy_name
from webapp.studies.models import Study
from webapp.subjects.models import Subject

MAX_CODE_LENGTH = 60


def tidy_code(text: str) -> str:
    return tidy_name(text, "subject's code", MAX_CODE_LENGTH)


def find_subject(code: str) -> Subject | None:
    return db.session.scalar(select(Subject).filter_by(code_key=tidy_code(code).casefold()))


def subject_coded(code: str) -> Subject:
    subject = find_subject(code)
    if subject is None:
        raise InputError(f"There is no subject “{code}”.")
    return subject


def subjects_of(study: Study) -> list[Subject]:
    """In the order that people count: p2 before p10."""
    subjects = db.session.scalars(select(Subject).filter_by(study_id=study.id))
    return sorted(subjects, key=lambda s: re.sub(r"\d+", lambda n: n[0].zfill(12), s.code_key))


def add_subject(study: Study, code: str) -> Subject:
    code = tidy_code(code)
    subject = Subject(study=study, code=code, code_key=code.casefold())
    db.session.add(subject)
    try:
        db.session.flush()
        storage.make_folder(subject.folder)
        db.session.commit()
    except IntegrityError as error:
        db.session.rollback()
        raise InputError(f"The code “{code}” is taken. Choose another.") from error
    return subject


def restore_folder(subject: Subject) -> None:
    """Make a lost folder again. Under the lock, so that it cannot come back after an erasure."""
    if not subject.folder.is_dir():
        lock_subject(subject.id)
        storage.make_folder(subject.folder)
        db.session.commit()


def lock_subject(subject_id: str) -> None:
    """Hold back other writers to this subject until the commit, and forget what was read."""
    locked = update(Subject).filter_by(id=subject_id).values(revision=Subject.revision + 1)
    if db.session.scalar(locked.returning(Subject.id)) is None:
        raise InputError("This subject has been erased.")
    db.session.expire_all()
