"""Erasing a subject or a whole study for good.

The rows go in one transaction, with a record of what is left to do, so the rest can be repeated.
A job that is running loses its row and its folder, and so can store nothing more.
"""

import json
import re

from sqlalchemy import ColumnElement, String, cast, delete, select, update

from webapp import storage
from webapp.analyses.span_tables import numbered
from webapp.database import db, lock_row
from webapp.maintenance.leftovers import finish_erasures
from webapp.markers.models import Marker, MarkerTable
from webapp.markers.placement import Scope, scopes_about
from webapp.markers.reports import tables_of
from webapp.markers.service import delete_empty_tables, mark_subjects_changed
from webapp.recordings.service import recordings_of
from webapp.studies.models import Study
from webapp.subjects.erased import ERASED, is_telling, remember_erased
from webapp.subjects.models import Subject, UnfinishedErasure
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


def _forget_in_markers(subject: Subject) -> None:
    """Delete the rows that name the subject, or a file that only they have. No key links them."""
    in_study = MarkerTable.study_id == subject.study_id
    tables = select(MarkerTable.id).where(in_study)
    db.session.execute(
        delete(Marker).where(Marker.table_id.in_(tables), Marker.subject_key == subject.code_key)
    )
    for_anyone = select(Marker.file).distinct().filter_by(subject_key="")
    files = set(db.session.scalars(for_anyone.where(Marker.table_id.in_(tables)))) - {""}
    telling = is_telling(subject.code)
    code = re.compile(rf"(?<![^\W_]){re.escape(subject.code)}(?![^\W_])", re.IGNORECASE)
    own = _files_of(subject, files) | {file for file in files if telling and code.search(file)}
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
        if telling and code.search(table.name):
            table.name = numbered(code.sub(ERASED, table.name), (t.name for t in remaining))
    if telling:
        _hide_in_further_columns(subject, code)
    db.session.flush()


def _hide_in_further_columns(subject: Subject, code: re.Pattern[str]) -> None:
    """Others' rows may mention the subject, as a partner for instance."""
    query = select(Marker.id, Marker.subject_key, Marker.further).join(Marker.table)
    query = query.where(MarkerTable.study_id == subject.study_id)
    if (as_stored := json.dumps(subject.code)[1:-1]) == subject.code:
        query = query.where(cast(Marker.further, String).icontains(as_stored, autoescape=True))
    changed = set()
    for marker_id, key, values in db.session.execute(query).all():
        hidden = [code.sub(ERASED, value) if isinstance(value, str) else value for value in values]
        if hidden != values:
            db.session.execute(update(Marker).filter_by(id=marker_id).values(further=hidden))
            changed.add(key)
    if changed:
        mark_subjects_changed(subject.study_id, changed)


def _files_of(subject: Subject, files: set[str]) -> set[str]:
    scopes = [Scope(file=file) for file in files]
    return {
        scope.file
        for recording in recordings_of(subject)
        for found in scopes_about(recording, scopes, ())
        for scope in found
    }
