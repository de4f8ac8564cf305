"""A whole installation in one zip file, made while the app runs."""

import json
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.metadata import version
from pathlib import Path

from alembic.migration import MigrationContext
from sqlalchemy import select
from sqlalchemy.orm import Session

from engine.errors import InputError
from engine.types import Progress
from webapp import storage
from webapp.database import db
from webapp.recordings.models import Recording
from webapp.settings import settings
from webapp.workflows.care.check import expected_files
from webapp.workflows.care.rows import to_line

FORMAT = 1
CONTENTS = "femap-backup.json"
LEFT_OUT = ("upload", "login_attempt")  # of no use a day later
TRIES = 3


def back_up(target: Path, progress: Progress) -> list[Path]:
    """Returns the files that the installation should have but does not."""
    if target.exists():
        raise InputError(f"{target} exists already. Choose another name, or remove it first.")
    if target.resolve().is_relative_to(settings().data_dir.resolve()):
        raise InputError(
            "A backup inside the data folder would outlive erasures. Put it elsewhere."
        )
    with storage.writing(target) as temporary:
        # A file removed with its rows just after one snapshot is no part of the next.
        for _ in range(TRIES):
            if not (missing := _write(temporary, progress)):
                break
    return missing


def _write(path: Path, progress: Progress) -> list[Path]:
    with zipfile.ZipFile(path, "w", strict_timestamps=False) as archive:
        with _snapshot() as session:
            files = _write_rows(archive, session)
        missing = []
        for done, file in enumerate(files):
            progress(done / len(files))
            try:
                archive.write(file, file.relative_to(settings().data_dir).as_posix())
            except FileNotFoundError:
                missing.append(file)
    return missing


@contextmanager
def _snapshot() -> Iterator[Session]:
    """A session in which every table is seen at the same moment."""
    with db.engine.connect() as connection:
        if connection.dialect.name == "sqlite":
            connection.exec_driver_sql("BEGIN")
        else:
            connection.execution_options(isolation_level="REPEATABLE READ")
        with Session(connection) as session:
            yield session


def _write_rows(archive: zipfile.ZipFile, session: Session) -> list[Path]:
    """Returns the files that these rows need."""
    revision = MigrationContext.configure(session.connection()).get_current_revision()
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
    return [path for recording in recordings for path in expected_files(recording)]
