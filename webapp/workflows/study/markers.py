"""Placing one table's markers on all of a study's recordings."""

from collections import defaultdict

from engine.errors import InputError
from webapp.analyses.models import SpanKind
from webapp.analyses.span_tables import lines_about, marks_for, read_span_table
from webapp.analyses.spans import add_spans
from webapp.database import db
from webapp.names import name_key
from webapp.recordings.service import recordings_of
from webapp.studies.models import Study
from webapp.subjects.service import subjects_of
from webapp.tables import Line


def import_markers(
    study: Study, table: bytes, file_name: str, author_id: str | None
) -> tuple[int, list[str]]:
    """How many were added, and a message for each cause of leaving recordings or rows out."""
    lines = read_span_table(table)
    by_subject: dict[str, list[Line]] = defaultdict(list)
    for line in lines:
        by_subject[name_key(line.values["subject"])].append(line)
    added, used, left_out = 0, set(), defaultdict(list)
    for subject in subjects_of(study):
        for recording in recordings_of(subject):
            if not recording.for_analysis or recording.is_posed:
                continue
            own = lines_about(recording, by_subject[""] + by_subject[subject.code_key])
            if not own:
                continue
            used |= {line.number for line in own}
            try:
                if recording.reading is None:
                    raise InputError(
                        "The faces have not been read yet. Import the table again later."
                    )
                marks = marks_for(recording, SpanKind.MARKER, own)
                added += add_spans(recording, SpanKind.MARKER, marks, author_id, file_name)
                db.session.commit()
            except InputError as error:
                db.session.rollback()
                left_out[str(error)].append(f"{subject.code}, {recording.name}")
    problems = [_left_out(names, cause) for cause, names in left_out.items()]
    unused = (line.number for line in lines if line.number not in used)
    return added, problems + [f"Row {n}: no recording for analysis matches it." for n in unused]


def _left_out(recordings: list[str], cause: str) -> str:
    first, *others = recordings
    if others:
        return f"{cause} This left out {len(recordings)} recordings."
    return f"{first}: {cause}"
