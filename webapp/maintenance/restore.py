"""Filling an empty installation from a backup of this or any earlier version."""

import json
import re
import shutil
import zipfile
import zlib
from pathlib import Path

from sqlalchemy import Connection, MetaData, insert, inspect, select
from sqlalchemy.exc import DataError, IntegrityError

from engine.errors import InputError
from engine.types import Progress
from femap import files
from webapp import storage
from webapp.accounts.service import first_account
from webapp.database import UnknownRevision, db, migrate
from webapp.maintenance.backup import CONTENTS, FORMAT, ID, from_line
from webapp.maintenance.leftovers import clear_killed_restore, restore_note
from webapp.settings import settings
from webapp.storage import check_room
from webapp.studies.service import all_studies

# Only these names are extracted, so an archive cannot write outside the data folder.
FILE = re.compile(rf"subjects/{ID}/{ID}/(original|faces-{ID}/[a-z0-9-]+\.(npz|jpg))")
TABLE = re.compile(r"tables/\w+\.jsonl")
DAMAGE = (
    zipfile.BadZipFile,
    zlib.error,
    KeyError,
    ValueError,
    TypeError,
    IntegrityError,
    DataError,
)
NEWER = "This backup was made by a newer FEMap Lab. Upgrade first."


def restore(source: Path, progress: Progress) -> None:
    """Fill an empty installation from a backup. After a failure or a kill it is empty again."""
    with storage.lock("migrations"):
        clear_killed_restore()
        if first_account() or all_studies() or any(storage.subjects_folder().iterdir()):
            raise InputError(
                "This installation is not empty. Restore into a new data folder and database."
            )
        db.session.close()
        try:
            with zipfile.ZipFile(source) as archive:
                _restore(archive, progress)
        except DAMAGE as error:
            raise InputError(f"{source} is damaged, or is not a backup of FEMap Lab.") from error
        finally:
            migrate()
            clear_killed_restore()


def _restore(archive: zipfile.ZipFile, progress: Progress) -> None:
    contents = json.loads(archive.read(CONTENTS))
    if contents["format"] > FORMAT:
        raise InputError(NEWER)
    for name in archive.namelist():
        if not (name == CONTENTS or FILE.fullmatch(name) or TABLE.fullmatch(name)):
            raise InputError(f"The archive holds “{name}”, which is no part of a backup.")
    check_room(sum(member.file_size for member in archive.infolist()))

    # Insert the rows into the schema that they came from. The migrations then bring them up to
    # date.
    _drop_our_tables()
    foreign = inspect(db.engine).get_table_names()
    try:
        migrate(str(contents["revision"]))
    except UnknownRevision as error:
        raise InputError(NEWER) from error
    schema = MetaData()
    schema.reflect(db.engine, only=lambda name, _: name not in foreign)
    with db.engine.begin() as connection:
        _insert_rows(archive, schema, connection)
        subject_ids = connection.scalars(select(schema.tables["subject"].c.id)).all()
        files.write(restore_note(), "\n".join(subject_ids).encode())
        for subject_id in subject_ids:
            storage.make_folder(storage.subjects_folder() / subject_id)
        _copy_files(archive, progress)


def _drop_our_tables() -> None:
    schema = MetaData()
    schema.reflect(db.engine, only=lambda name, _: name in (*db.metadata.tables, "alembic_version"))
    with db.engine.begin() as connection:
        if connection.dialect.name == "sqlite":
            connection.exec_driver_sql("BEGIN IMMEDIATE")  # or a kill would leave half a schema
        schema.drop_all(connection)


def _insert_rows(archive: zipfile.ZipFile, schema: MetaData, connection: Connection) -> None:
    names = set(archive.namelist())
    for table in schema.sorted_tables:
        if (name := f"tables/{table.name}.jsonl") in names:
            with archive.open(name) as lines:
                for line in lines:
                    connection.execute(insert(table), from_line(table, line))


def _copy_files(archive: zipfile.ZipFile, progress: Progress) -> None:
    names = list(filter(FILE.fullmatch, archive.namelist()))
    for done, name in enumerate(names):
        progress(done / len(names))
        *folders, _ = Path(name).parts
        folder = settings().data_dir.joinpath(*folders[:2])
        if not folder.is_dir():
            raise ValueError("a file belongs to no subject")
        for part in folders[2:]:
            folder = storage.make_folder(folder / part)
        target = settings().data_dir / name
        with archive.open(name) as member, files.writing(target) as path, path.open("wb") as file:
            shutil.copyfileobj(member, file)
