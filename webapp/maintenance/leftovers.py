"""Cleaning up after failed or killed processes, so that no face stays on disk unnoticed."""

import logging
import os
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from filelock import Timeout
from sqlalchemy import Connection, delete, select
from sqlalchemy.exc import OperationalError

from engine.errors import InputError
from femap import files
from webapp import storage
from webapp.database import db
from webapp.messages import cause_of
from webapp.settings import settings
from webapp.subjects.models import Subject, UnfinishedErasure

CHECKPOINT_TRIES = 4
CHECKPOINT_WAIT_MS = 1000

log = logging.getLogger(__name__)


class TracesRemain(InputError):
    """An erasure has deleted its rows, but the cleanup on disk must be tried again."""


def tidy_up() -> None:
    """Clean up after interrupted erasures, backups, restores and writes.

    Commands call this when they start, and workers repeat it. Work that is still under way is left
    alone.
    """
    chores: dict[str, Callable[[], None]] = {
        "erasure": finish_erasures,
        "backup": clear_killed_backup,
        "migrations": clear_killed_restore,
        "partials": _clear_abandoned,
    }
    for lock, chore in chores.items():
        try:
            with suppress(Timeout), storage.lock(lock).acquire(blocking=False):
                chore()
        except (InputError, OSError) as error:
            log.warning("Tidying up is not finished: %s", error)
    db.session.commit()


def finish_erasures() -> None:
    """Remove the files of erased subjects, and their traces in SQLite.

    The caller must hold the lock "erasure".
    """
    due = db.session.execute(select(UnfinishedErasure.id, UnfinishedErasure.subject_id)).all()
    db.session.commit()
    if not due:
        return
    try:
        for _, subject_id in due:
            if subject_id:
                storage.remove(storage.subjects_folder() / subject_id)
        _scrub_sqlite()
        for id_, _ in due:
            db.session.execute(delete(UnfinishedErasure).filter_by(id=id_))
        db.session.commit()
    except (InputError, OSError, OperationalError) as error:
        db.session.rollback()
        raise TracesRemain(
            "The erasure has taken effect, but traces are still on the disk. They go by themselves "
            "as soon as they can, while the app runs or at the next command. The cause: "
            f"{cause_of(error) or error}"
        ) from error
    with suppress(InputError, OperationalError):  # the log now holds only random ids
        _scrub_sqlite(rebuild=False)


def _scrub_sqlite(rebuild: bool = True) -> None:
    """Rebuild SQLite's file, whose pages may hold copies of deleted rows, and empty its log."""
    if db.engine.dialect.name == "sqlite":
        with db.engine.connect().execution_options(isolation_level="AUTOCOMMIT") as connection:
            # Empty the log beforehand too: while a reader holds it, each rebuild would add a whole
            # copy of the database to it.
            _empty_log(connection)
            if rebuild:
                connection.exec_driver_sql("VACUUM")
                _empty_log(connection)


def _empty_log(connection: Connection) -> None:
    usual = connection.exec_driver_sql("PRAGMA busy_timeout").scalar()
    # Brief, since writers wait too.
    connection.exec_driver_sql(f"PRAGMA busy_timeout={CHECKPOINT_WAIT_MS}")
    try:
        for _ in range(CHECKPOINT_TRIES):
            if not connection.exec_driver_sql("PRAGMA wal_checkpoint(TRUNCATE)").one()[0]:
                return
            time.sleep(0.2)
    finally:
        connection.exec_driver_sql(f"PRAGMA busy_timeout={usual}")
    raise InputError("Another program is reading the database.")


def backup_note() -> Path:
    """Return the file that records the path of a partial backup, outside the data folder."""
    return settings().data_dir / "backup.unfinished"


def clear_killed_backup() -> None:
    """Delete the partial file of a killed backup. The caller must hold the lock "backup"."""
    if (note := backup_note()).exists():
        Path(os.fsdecode(note.read_bytes())).unlink(missing_ok=True)
        note.unlink()


def restore_note() -> Path:
    """Return the file that lists the subjects whose folders a restore is filling."""
    return settings().data_dir / "restore.unfinished"


def clear_killed_restore() -> None:
    """Remove the folders of a killed restore. The caller must hold the lock "migrations"."""
    if (note := restore_note()).exists():
        stored = set(db.session.scalars(select(Subject.id)))
        db.session.commit()
        for subject_id in set(note.read_text().split()) - stored:
            storage.remove(storage.subjects_folder() / subject_id)
        note.unlink()


def _clear_abandoned() -> None:
    for depth in range(3):
        found = storage.subjects_folder().glob("*/" * depth + f"*{files.PARTIAL}")
        for path in list(filter(storage.is_abandoned, found)):
            storage.remove(path)
