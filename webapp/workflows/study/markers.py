"""Placing one table's markers on all of a study's recordings."""

from collections import defaultdict

from engine.errors import InputError
from webapp.analyses import spans
from webapp.analyses.models import SpanKind
from webapp.database import db
from webapp.recordings.service import recordings_of
from webapp.studies.models import Study
from webapp.subjects.service import subjects_of
from webapp.tables import Line


def import_markers(
    study: Study, table: bytes, file_name: str, author_id: str | None
) -> tuple[int, list[str]]:
    """How many were added, and a message for each recording or row that had to be left out."""
    lines = spans.read_span_table(table)
    by_subject: dict[str, list[Line]] = defaultdict(list)
    for line in lines:
        by_subject[line.values["subject"].casefold()].append(line)
    added, problems, used = 0, [], set()
    for subject in subjects_of(study):
        for recording in recordings_of(subject):
            rows = by_subject[""] + by_subject[subject.code_key]
            own = [line for line in rows if spans.is_about(recording, line)]
            if not (own and recording.for_analysis) or recording.is_posed:
                continue
            used |= {line.number for line in own}
            try:
                if recording.reading is None:
                    raise InputError(
                        "It has not been read yet. Import the table again when it has."
                    )
                marks = spans.marks_for(recording, SpanKind.MARKER, own)
                added += spans.add_spans(recording, SpanKind.MARKER, marks, author_id, file_name)
                db.session.commit()
            except InputError as error:
                db.session.rollback()
                problems.append(f"{subject.code}, {recording.name}: {error}")
    unused = (line.number for line in lines if line.number not in used)
    return added, problems + [f"Row {n}: no recording for analysis matches it." for n in unused]
