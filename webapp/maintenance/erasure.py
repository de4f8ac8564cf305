"""Erasing a subject or a whole study for good.

One transaction deletes the rows and records the cleanup that remains, so that an interrupted
cleanup can be repeated. A running job loses its row and its folder, and so can store nothing more.
"""

import json
import re

from sqlalchemy import ColumnElement, String, cast, delete, select, update

from femap.events import Matcher, Scope
from femap.names import numbered
from webapp import storage
from webapp.database import db, lock_row
from webapp.maintenance.leftovers import finish_erasures
from webapp.markers.models import Marker, MarkerTable
from webapp.markers.placement import StudyMarkers, tables_of
from webapp.markers.service import delete_empty_tables
from webapp.recordings.models import Recording
from webapp.results.models import StoredResult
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
    gone = delete(Subject).where(which).returning(Subject.id, Subject.code, Subject.study_id)
    for subject_id, code, study_id in db.session.execute(gone).all():
        remember_erased(code, db.session.get_one(Study, study_id))
        db.session.add(UnfinishedErasure(subject_id=subject_id))


def finish() -> None:
    """Remove what erasures have left on disk, or raise `TracesRemain` if that must wait."""
    with storage.lock("erasure"):
        finish_erasures()


def _forget_in_markers(subject: Subject) -> None:
    """Delete the markers that name the subject, or a file that only they have.

    No foreign key links markers to subjects, so they are matched by text.
    """
    telling = is_telling(subject.code)
    code = re.compile(rf"(?<![^\W_]){re.escape(subject.code)}(?![^\W_])", re.IGNORECASE)
    markers = StudyMarkers(subject.study)
    known = [each._replace(is_for_trials=True) for each in markers.recordings.values()]
    named = {
        Scope(s.subject, recording="" if s.subject else s.recording)
        for s in markers.tables_by_scope
    }
    matcher, theirs, others = Matcher(named := named - {Scope()}, known), set[Scope](), set[Scope]()
    for each in known if named else ():
        (theirs if each.subject == subject.code else others).update(matcher.fit(each))
    theirs |= {scope for scope in named if telling and code.search(scope.recording)}
    tables = select(MarkerTable.id).filter_by(study_id=subject.study_id)
    for scope in theirs - others:
        which = {"subject_key": scope.subject} | (
            {} if scope.subject else {"file": scope.recording}
        )
        db.session.execute(delete(Marker).where(Marker.table_id.in_(tables)).filter_by(**which))
    delete_empty_tables(subject.study_id)
    remaining = tables_of(subject.study)
    for table in remaining:
        if telling and code.search(table.name):
            table.name = numbered(code.sub(ERASED, table.name), (t.name for t in remaining))
    if telling:
        _hide_in_further_columns(subject, code)
    db.session.flush()


def _hide_in_further_columns(subject: Subject, code: re.Pattern[str]) -> None:
    """Hide the subject's code in other people's markers, as a partner or in a video's path."""
    query = select(Marker.id, Marker.file, Marker.further).join(Marker.table)
    query = query.where(MarkerTable.study_id == subject.study_id)
    if json.dumps(subject.code)[1:-1] == subject.code:
        text = cast(Marker.further, String) + Marker.file
        query = query.where(text.icontains(subject.code, autoescape=True))
    is_changed = False
    for marker_id, file, values in db.session.execute(query).all():
        folder, slash, name = file.replace("\\", "/").rpartition("/")
        hidden = [code.sub(ERASED, value) if isinstance(value, str) else value for value in values]
        path = code.sub(ERASED, folder) + slash + name if code.search(folder) else file
        if (path, hidden) != (file, values):
            db.session.execute(
                update(Marker).filter_by(id=marker_id).values(further=hidden, file=path)
            )
            is_changed = True
    if is_changed:  # cached trials hold copies of those columns
        ours = select(Recording.id).join(Subject).where(Subject.study_id == subject.study_id)
        db.session.execute(delete(StoredResult).where(StoredResult.recording_id.in_(ours)))
