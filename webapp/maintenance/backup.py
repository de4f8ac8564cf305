"""Checking the data folder against the database, and writing both to a backup."""

import base64
import hashlib
import json
import os
import re
import zipfile
from collections.abc import Iterator, Mapping
from datetime import date, datetime
from importlib.metadata import version
from pathlib import Path
from typing import Any

from sqlalchemy import Column, Date, DateTime, LargeBinary, Table, select
from sqlalchemy.orm import Session

from engine.errors import InputError
from engine.types import Progress
from femap import files
from webapp import storage
from webapp.database import db, snapshot, stored_revision
from webapp.downloads.service import folder_of
from webapp.jobs.models import ACTIVE, Job
from webapp.maintenance.leftovers import backup_note, clear_killed_backup
from webapp.recordings.models import Recording, Upload
from webapp.settings import settings
from webapp.subjects.models import Subject

FORMAT = 1
CONTENTS = "femap-backup.json"
LEFT_OUT = ("upload", "login", "login_attempt", "result")  # short-lived or derived tables
TRIES = 3

ID = "[0-9a-f]{20}"


def back_up(target: Path, progress: Progress) -> list[str]:
    """Write a backup to `target`, and return a message for each missing or damaged file."""
    if target.exists():
        raise InputError(f"{target} exists already. Choose another name, or remove it first.")
    if target.resolve().is_relative_to(settings().data_dir.resolve()):
        raise InputError(
            "A backup inside the data folder would outlive erasures. Put it elsewhere."
        )
    with storage.lock("backup"):
        clear_killed_backup()
        with files.writing(target) as temporary:
            files.write(backup_note(), os.fsencode(temporary.absolute()))
            # A file may be removed, with its rows, just after the snapshot. Retry, since the next
            # snapshot will not list it.
            problems: list[str] = []
            for _ in range(TRIES):
                earlier, problems = problems, _write(temporary, progress)
                if set(problems) <= set(earlier):
                    break
        backup_note().unlink()
    return problems


def _write(path: Path, progress: Progress) -> list[str]:
    with zipfile.ZipFile(path, "w") as archive:
        with snapshot() as session:
            files = _write_rows(archive, session)
        problems = []
        for done, (file, (checksum, whose)) in enumerate(files.items()):
            progress(done / len(files))
            try:
                # A damaged file is kept, since it may be all that is left of a recording.
                if _copy(file, archive) != checksum:
                    problems.append(
                        f"{file} ({whose}) is damaged, so the backup lacks a good copy."
                    )
            except FileNotFoundError:
                problems.append(f"{file} ({whose}) is missing, so the backup lacks it.")
    return problems


def _copy(file: Path, archive: zipfile.ZipFile) -> str:
    """Copy a file into the archive, and return the checksum of what was copied."""
    name, checksum = file.relative_to(settings().data_dir).as_posix(), hashlib.sha256()
    with file.open("rb") as source, archive.open(name, "w", force_zip64=True) as member:
        while piece := source.read(2**20):
            checksum.update(piece)
            member.write(piece)
    return checksum.hexdigest()


def _write_rows(archive: zipfile.ZipFile, session: Session) -> dict[Path, tuple[str, str]]:
    """Write every table to the archive, and return each needed file's checksum and owner."""
    revision = stored_revision(session.connection())
    contents = {"format": FORMAT, "revision": revision, "version": version("femap-lab")}
    archive.writestr(CONTENTS, json.dumps(contents))
    for table in db.metadata.sorted_tables:
        if table.name not in LEFT_OUT:
            with archive.open(f"tables/{table.name}.jsonl", "w", force_zip64=True) as member:
                for row in session.execute(
                    select(table).execution_options(yield_per=20)
                ).mappings():
                    member.write(to_line(row))
    recordings = session.scalars(select(Recording)).all()
    return {
        path: (checksum, f"{recording.subject.code}, {recording.name}")
        for recording in recordings
        for path, checksum in expected_files(recording).items()
    }


def to_line(row: Mapping[Any, Any]) -> bytes:
    return json.dumps(dict(row), default=_plain).encode() + b"\n"


def _plain(value: bytes | date) -> str:
    return value.isoformat() if isinstance(value, date) else base64.b64encode(value).decode()


def from_line(table: Table, line: bytes) -> dict[str, Any]:
    return {name: _stored(table.columns[name], value) for name, value in json.loads(line).items()}


def _stored(column: Column[Any], value: Any) -> Any:
    if value is None:
        return None
    # Paths in the data folder are built from these.
    if (column.primary_key or column.name in ("reading", "subject_id")) and not re.fullmatch(
        ID, value
    ):
        raise ValueError("an id is malformed")
    if isinstance(column.type, LargeBinary):
        return base64.b64decode(value)
    if isinstance(column.type, DateTime):
        return datetime.fromisoformat(value)
    return date.fromisoformat(value) if isinstance(column.type, Date) else value


def expected_files(recording: Recording) -> dict[Path, str]:
    """Return a recording's files with their checksums, except previews and downloads.

    Those can be made again.
    """
    faces = {recording.faces_folder / name: sha for name, sha in recording.face_files.items()}
    return {recording.original: recording.checksum} | faces


def find_problems(progress: Progress) -> Iterator[str]:
    # List the files first, so that those which a running server adds later are not taken for
    # orphans.
    present = {path for path in storage.subjects_folder().rglob("*") if path.is_file()}
    busy = set(db.session.scalars(select(Job.recording_id).where(Job.state.in_(ACTIVE))))
    for subject in db.session.scalars(select(Subject)).all():
        if not subject.folder.is_dir():
            yield f"missing: {subject.folder} (the folder of {subject.code})"

    recordings = db.session.scalars(select(Recording)).all()
    at_work = {recording.folder for recording in recordings if recording.id in busy}
    present -= {upload.path for upload in db.session.scalars(select(Upload))}
    for done, recording in enumerate(recordings):
        progress(done / len(recordings))
        expected = expected_files(recording)
        present -= {*expected, recording.preview, *folder_of(recording).glob("*")}
        for path, checksum in expected.items():
            about = f"{path} ({recording.subject.code}, {recording.name})"
            if not path.is_file():
                yield f"missing: {about}"
            elif files.checksum_of(path) != checksum:
                yield f"changed: {about}"
    for path in sorted(present):
        if path.exists() and at_work.isdisjoint(path.parents) and not _is_arriving(path):
            yield f"orphaned: {path}"


def _is_arriving(path: Path) -> bool:
    """Return whether a file belongs to a recording that is still being copied in."""
    return path.parent.suffix == files.PARTIAL and not storage.is_abandoned(path)
