"""Erasing a subject for good."""

import time

from sqlalchemy import delete

from engine.errors import InputError
from webapp import storage
from webapp.database import db
from webapp.subjects.models import Subject
from webapp.subjects.service import lock_subject

CHECKPOINT_TRIES = 4


def erase(subject: Subject) -> None:
    """A job that is running loses its row and its folder, and so can store nothing more."""
    subject_id, folder = subject.id, subject.folder
    lock_subject(subject_id)
    db.session.execute(delete(Subject).filter_by(id=subject_id))
    # Before the commit: if this is cut short, the subject is still listed and can be erased again.
    storage.remove(folder)
    db.session.commit()
    if db.engine.dialect.name == "sqlite":
        _scrub_sqlite()


def _scrub_sqlite() -> None:
    """Rebuild the file, whose pages may hold stray copies of rows, and empty its log."""
    with db.engine.connect().execution_options(isolation_level="AUTOCOMMIT") as connection:
        connection.exec_driver_sql("VACUUM")
        for _ in range(CHECKPOINT_TRIES):
            if not connection.exec_driver_sql("PRAGMA wal_checkpoint(TRUNCATE)").one()[0]:
                return
            time.sleep(0.2)
    raise InputError(
        "The subject is erased, but another program is reading the database, so its log may still "
        "hold traces. They go at the next erasure, or when every FEMap Lab process has stopped."
    )
