"""A study's manifest: the library's columns, and the details of its subjects."""

from dataclasses import dataclass

from engine.errors import InputError
from femap import manifest
from femap.labels import Shows
from femap.names import tidy_code, tidy_visit
from femap.spreadsheets import TableRow, read_table
from webapp.studies.service import tidy_study_name
from webapp.subjects.details import Details

COLUMNS = manifest.COLUMNS | dict.fromkeys(
    ("study", "visit", "group", "consent_date", "consent_scope", "keep_until"), ()
)


@dataclass(frozen=True)
class Entry:
    row: int
    subject: str
    file: str  # with forward slashes
    shows: Shows | None  # None for a recording to analyse
    study: str | None
    visit: str | None
    details: Details


def read_manifest(data: bytes, max_rows: int) -> tuple[list[Entry], list[str]]:
    """The good rows, and a message for each bad one."""
    entries, problems = [], []
    for line in read_table(data, COLUMNS, ("subject", "file"), max_rows):
        try:
            entries.append(_entry(line))
        except InputError as error:
            problems.append(f"Row {line.number}: {error}")
    return entries, problems


def _entry(line: TableRow) -> Entry:
    given = {column: line.optional(column) for column in COLUMNS}
    subject = tidy_code(line.values["subject"])
    file, shows = manifest.file_and_use(line)
    return Entry(
        row=line.number,
        subject=subject,
        file=file,
        shows=shows,
        study=tidy_study_name(given["study"]) if given["study"] else None,
        visit=tidy_visit(given["visit"]),
        details=Details.parse(given),
    )
