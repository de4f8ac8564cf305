"""Erasing a subject or a whole study for good.

The rows go in one transaction, with a record of what is left to do, so the rest can be repeated.
A job that is running loses its row and its folder, and so can store nothing more.
"""

from sqlalchemy import ColumnElement, delete, select

from webapp import storage
from webapp.database import db, lock_row
from webapp.studies.models import Study
from webapp.subjects.erased import remember_erased
from webapp.subjects.leftovers import finish_erasures
from webapp.subjects.models import Subject, UnfinishedErasure
from webapp.subjects.service import lock_subject, subjects_of


def erase(subject: Subject) -> None:
    subject_id = subject.id
    lock_subject(subject_id)
    _delete_subjects(Subject.id == subject_id)
    db.session.commit()
    finish()


def erase_study(study: Study) -> None:
    study_id = study.id
    for subject in subjects_of(study):
        lock_row("subject", subject.id)
    # On PostgreSQL only this kind of lock holds back a subject that is being added.
    db.session.execute(select(Study.id).filter_by(id=study_id).with_for_update())
    _delete_subjects(Subject.study_id == study_id)
    db.session.execute(delete(Study).filter_by(id=study_id))
    db.session.add(UnfinishedErasure())
    db.session.commit()
    finish()


def _delete_subjects(which: ColumnElement[bool]) -> None:
    gone = db.session.execute(delete(Subject).where(which).returning(Subject.id, Subject.code))
    for subject_id, code in gone.all():
        remember_erased(code)
        db.session.add(UnfinishedErasure(subject_id=subject_id))


def finish() -> None:
    """Raises `TracesRemain` if it cannot be done just now."""
    with storage.lock("erasure"):
        finish_erasures()
