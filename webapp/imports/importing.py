"""Reading a study's manifest, and storing the files that it lists."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from sqlalchemy import delete, exists, or_, select

from engine.errors import InputError
from femap import manifest
from femap.labels import CalibrationLabel
from femap.manifest import Seat, conversation_key, conversation_title, locate, why_no_pair
from femap.names import name_key, tidy_code, tidy_visit
from femap.spreadsheets import TableRow, read_table
from femap.times import parse_offset
from webapp import storage
from webapp.accounts.models import Account
from webapp.database import after_commit, db, lock_row
from webapp.imports.storing import add_recording
from webapp.jobs.models import Job
from webapp.recordings.models import Recording, Upload
from webapp.studies.models import Study
from webapp.studies.service import all_studies, find_study, own_study, tidy_study_name
from webapp.subjects.details import Details, complete_details
from webapp.subjects.erased import forget_erased, was_erased
from webapp.subjects.models import Subject
from webapp.subjects.service import add_subject, find_subject

COLUMNS = (
    manifest.COLUMNS
    | {"offset": ("offset_s",), "condition": (), "face": ()}
    | dict.fromkeys(("study", "visit", "group", "consent_date", "consent_scope", "keep_until"), ())
)


@dataclass(frozen=True)
class Entry:
    """One checked row of a manifest."""

    row: int
    subject: str
    file: str  # with forward slashes
    shows: CalibrationLabel | None  # None for a recording to analyse
    study: str | None
    visit: str | None
    details: Details
    offset: float | None
    seat: Seat


def read_manifest(data: bytes, max_rows: int) -> tuple[list[Entry], list[str]]:
    """Parse a manifest, and return its good rows and a message for each bad one."""
    entries, problems = [], []
    for line in read_table(data, COLUMNS, ("subject", "file"), max_rows):
        try:
            entries.append(_entry(line))
        except InputError as error:
            problems.append(f"Row {line.number}: {error}")
    unpaired = dict(_unpaired(entries))
    problems += [f"Row {row}: {cause}" for row, cause in sorted(unpaired.items())]
    return [entry for entry in entries if entry.row not in unpaired], problems


def _unpaired(entries: list[Entry]) -> Iterator[tuple[int, str]]:
    """Yield the row number and the reason for each row that does not form a valid pair."""
    conversations, firsts = defaultdict(list), dict[tuple[str, str], tuple[str, ...]]()
    for entry in (entry for entry in entries if entry.seat.pair):
        key = conversation_key(entry.seat.pair, entry.seat.condition, entry.visit)
        if firsts.setdefault((name_key(entry.subject), name_key(entry.file)), key) != key:
            yield entry.row, "An earlier row has this subject and file in another conversation."
        else:
            conversations[name_key(entry.study), key].append(entry)
    for rows in conversations.values():
        first, files = rows[0], {(name_key(r.subject), name_key(r.file)): r for r in rows}
        cause = why_no_pair([row.subject for row in files.values()])
        places = {(name_key(row.file), row.seat.face) for row in files.values()}
        if not cause and first.seat.face and len(places) == 1:
            cause = f"has both people on the {first.seat.face} of one video"
        title = conversation_title(first.seat.pair, first.seat.condition, first.visit)
        yield from ((row.row, f"The pair “{title}” {cause}.") for row in rows if cause)


def _entry(line: TableRow) -> Entry:
    given = {column: line.optional(column) for column in COLUMNS}
    subject = tidy_code(line.values["subject"])
    file, shows = manifest.file_and_use(line)
    if shows:  # a manifest may name the pair on every row, but calibration is no conversation
        given["pair"] = ""
    return Entry(
        row=line.number,
        subject=subject,
        file=file,
        shows=shows,
        study=tidy_study_name(given["study"]) if given["study"] else None,
        visit=tidy_visit(given["visit"]),
        details=Details.parse(given),
        offset=parse_offset(given["offset"]) if given["offset"] else None,
        seat=Seat.parse(given),
    )


class ErasedSubject(InputError):
    def __init__(self, code: str) -> None:
        super().__init__(f"A subject with the code “{code}” was erased.")


def import_entry(
    entry: Entry, folder: Path, include_erased: bool = False
) -> tuple[Recording, bool]:
    """Store one row's file, and return its recording and whether that is new.

    The row's path is relative to `folder`. A refused row leaves no subject, study or detail behind.
    """
    if not include_erased and was_erased(entry.subject):
        raise ErasedSubject(entry.subject)
    path = locate(folder, entry.file)
    known, studies = find_subject(entry.subject), all_studies()
    if known and (entry.study or "").casefold() in ("", known.study.name.casefold()):
        study = known.study
    else:
        study = (entry.study and find_study(entry.study)) or own_study(None, entry.study)
    subject, is_new = enrol(study, entry.subject, entry.details)
    subject_id, study_id = subject.id, study.id
    try:
        name = path.absolute().as_posix()
        stored = add_recording(subject, path, name, entry.shows, visit=entry.visit, seat=entry.seat)
    except BaseException:
        db.session.rollback()
        if is_new:
            discard_if_blank(subject_id)
        if study not in studies:
            in_use = exists().where(Subject.study_id == study_id)
            db.session.execute(delete(Study).where(Study.id == study_id, ~in_use))
            db.session.commit()
        raise
    finish_row(subject, entry.details, include_erased)
    return stored


def subject_in(study: Study, code: str) -> Subject | None:
    subject = find_subject(code)
    if subject and subject.study is not study:
        raise InputError(
            f"The code “{code}” is taken in another study. Codes are unique across them."
        )
    return subject


def enrol(study: Study, code: str, details: Details) -> tuple[Subject, bool]:
    """Return the study's subject with that code, adding it if needed, and whether it is new.

    Raise if `details` contradict those of an existing subject.
    """
    if subject := subject_in(study, code):
        Details.of(subject).completed_by(details)
        return subject, False
    return add_subject(study, code), True


def finish_row(
    subject: Subject, details: Details, include_erased: bool, account: Account | None = None
) -> None:
    """Store the subject's details, once the row's file has been stored."""
    if details != Details():
        complete_details(subject, details)
    if include_erased:
        forget_erased(subject.code, account)
    db.session.commit()


def discard_if_blank(subject_id: str) -> None:
    """Delete a subject that was added for a refused row, unless it holds any data by now."""
    lock_row("subject", subject_id)
    subject = db.session.get(Subject, subject_id, populate_existing=True)
    holdings = [exists().where(row.subject_id == subject_id) for row in (Recording, Upload, Job)]
    if (
        subject
        and Details.of(subject) == Details()
        and not db.session.scalar(select(or_(*holdings)))
    ):
        after_commit(partial(storage.remove, subject.folder))
        db.session.delete(subject)
    db.session.commit()
