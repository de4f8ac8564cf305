"""A manifest: a table that says whose each file is and what it shows."""

from dataclasses import dataclass

from engine.errors import InputError
from webapp.recordings.naming import FILE_HEADERS, SUBJECT_HEADERS, Shows, tidy_visit
from webapp.studies.service import tidy_study_name
from webapp.subjects.details import Details
from webapp.subjects.service import tidy_code
from webapp.tables import Line, read_table

COLUMNS = {
    "subject": SUBJECT_HEADERS,
    "file": FILE_HEADERS,
    "expression": ("emotion",),
    "pattern": (),
    "study": (),
    "visit": (),
    "purpose": (),
    "group": (),
    "consent_date": (),
    "consent_scope": (),
    "keep_until": (),
}
NO_ONE_EXPRESSION = {"none", "mixed", "unknown", "?"}


@dataclass(frozen=True)
class Entry:
    row: int
    subject: str
    file: str  # with forward slashes
    shows: Shows | None  # None for a recording to analyse
    study: str | None
    visit: str | None
    details: Details


def read_manifest(data: bytes, most_rows: int) -> tuple[list[Entry], list[str]]:
    """The good rows, and a message for each bad one."""
    entries, problems = [], []
    for line in read_table(data, COLUMNS, ("subject", "file"), most_rows):
        try:
            entries.append(_entry(line))
        except InputError as error:
            problems.append(f"Row {line.number}: {error}")
    return entries, problems


def _entry(line: Line) -> Entry:
    given = {column: line.optional(column) for column in COLUMNS}
    subject, file = tidy_code(line.values["subject"]), line.values["file"].replace("\\", "/")
    if not file or "\0" in file:
        raise InputError("No file is named.")
    purpose = given["purpose"].lower() or "calibration"
    if purpose not in ("calibration", "analysis"):
        raise InputError(
            f"The purpose is “{given['purpose']}”, but must be calibration or analysis."
        )
    expression = given["expression"]
    named = None if expression.lower() in NO_ONE_EXPRESSION else expression
    return Entry(
        row=line.number,
        subject=subject,
        file=file,
        shows=Shows.parse(named, given["pattern"]) if purpose == "calibration" else None,
        study=tidy_study_name(given["study"]) if given["study"] else None,
        visit=tidy_visit(given["visit"]),
        details=Details.parse(given),
    )
