"""Erasing a subject or a whole study for good.

The rows go in one transaction, with a record of what is left to do, so the rest can be repeated.
A job that is running loses its row and its folder, and so can store nothing more.
"""

import hmac
import re
import secrets

from sqlalchemy import ColumnElement, delete, select

from femap.names import name_key
from webapp import storage
from webapp.analyses.span_tables import SpanRow, numbered, rows_about
from webapp.database import db, lock_row
from webapp.maintenance.leftovers import finish_erasures
from webapp.markers.models import Marker, MarkerTable
from webapp.markers.placement import stored_rows
from webapp.markers.reports import tables_of
from webapp.markers.service import delete_empty_tables
from webapp.recordings.service import recordings_of
from webapp.studies.models import Study
from webapp.subjects.models import ErasedCode, Subject, UnfinishedErasure
from webapp.subjects.service import begin_change, subjects_of


def erase(subject: Subject) -> None:
    subject_id = subject.id
    begin_change(subject_id)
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
    for subject in db.session.scalars(select(Subject).where(which)).all():
        _forget_in_markers(subject)
    gone = db.session.execute(delete(Subject).where(which).returning(Subject.id, Subject.code))
    for subject_id, code in gone.all():
        remember_erased(code)
        db.session.add(UnfinishedErasure(subject_id=subject_id))


def finish() -> None:
    """Raises `TracesRemain` if it cannot be done just now."""
    with storage.lock("erasure"):
        finish_erasures()


def remember_erased(code: str) -> None:
    """So that an import can know the code again, though it is not kept."""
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


def _forget_in_markers(subject: Subject) -> None:
    """Delete the rows that name the subject, or a file that only they have. No key links them."""
    in_study = MarkerTable.study_id == subject.study_id
    tables = select(MarkerTable.id).where(in_study)
    db.session.execute(
        delete(Marker).where(Marker.table_id.in_(tables), Marker.subject_key == subject.code_key)
    )
    by_file = stored_rows(in_study, Marker.subject_key == "", Marker.file != "")
    files = {source.row.file for sources in by_file.values() for source in sources}
    # A short code, such as 1 or a, stands in many names that have nothing to do with its owner.
    is_telling = len(subject.code) > 2 and not subject.code.isdigit()
    code = re.compile(rf"(?<![^\W_]){re.escape(subject.code)}(?![^\W_])", re.IGNORECASE)
    own = _files_of(subject, files) | {file for file in files if is_telling and code.search(file)}
    for other in subjects_of(subject.study) if own else ():
        if other is not subject:
            own -= _files_of(other, own)
    for file in own:
        db.session.execute(
            delete(Marker).where(Marker.table_id.in_(tables)).filter_by(subject_key="", file=file)
        )
    delete_empty_tables(subject.study_id)
    remaining = tables_of(subject.study)
    for table in remaining:
        if is_telling and code.search(table.name):
            table.name = numbered(code.sub("(erased)", table.name), (t.name for t in remaining))
    db.session.flush()


def _files_of(subject: Subject, files: set[str]) -> set[str]:
    rows = [SpanRow(0, "", 0, 0, file=file) for file in files]
    return {
        row.file
        for recording in recordings_of(subject)
        for found in rows_about(recording, rows, ())
        for row in found
    }
