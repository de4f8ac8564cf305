"""Taking an erased subject's code and file names out of the study's marker tables."""

import re

from sqlalchemy import delete, select

from webapp.analyses.span_tables import SpanRow, numbered, rows_about
from webapp.database import db
from webapp.markers.models import Marker, MarkerTable
from webapp.markers.placement import stored_rows
from webapp.markers.reports import tables_of
from webapp.markers.service import delete_empty_tables
from webapp.recordings.service import recordings_of
from webapp.subjects.models import Subject
from webapp.subjects.service import subjects_of


def forget(subject: Subject) -> None:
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
