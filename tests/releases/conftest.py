"""Today's code on what each release stored. `make.py` adds a release."""

import json
import shutil
import tarfile
from dataclasses import dataclass
from pathlib import Path

import pandas as pd
import pytest
from alembic.migration import MigrationContext
from alembic.operations import Operations
from alembic.script import ScriptDirectory
from sqlalchemy import MetaData, NullPool, create_engine, null, text

from tests.support.installation import Installation, LabServer

HERE = Path(__file__).parent
VERSIONS = sorted(path.parent.name for path in HERE.glob("*/stored.tar.xz"))
WAYS = ("sqlite-upgraded", "sqlite-restored", "postgresql-upgraded", "postgresql-restored")


@dataclass
class Release:
    stored: Path
    expected: Path

    def json(self, name):
        return json.loads((self.expected / f"{name}.json").read_text())

    def table(self, name):
        return pd.read_csv(self.expected / name)


@pytest.fixture(scope="session", params=VERSIONS)
def release(request, tmp_path_factory):
    folder, stored = HERE / request.param, tmp_path_factory.mktemp("stored")
    with tarfile.open(folder / "stored.tar.xz") as archive:
        archive.extraction_filter = getattr(tarfile, "data_filter", None)  # from Python 3.11.4
        archive.extractall(stored)
    return Release(stored, folder / "expected")


def move_database(file, server):
    """Leave the server's database as the release would have: its schema, and the file's rows."""
    migrations = ScriptDirectory(HERE.parents[1] / "migrations")
    source, schema = create_engine(f"sqlite:///{file}", poolclass=NullPool), MetaData()
    schema.reflect(source)
    with source.connect() as old, server.transaction() as new:
        revision = old.scalar(text("SELECT version_num FROM alembic_version"))
        with Operations.context(MigrationContext.configure(new)):
            for script in reversed(list(migrations.walk_revisions(head=revision))):
                script.module.upgrade()
        schema.tables["alembic_version"].create(new)
        created = MetaData()
        created.reflect(new)
        for table in schema.sorted_tables:
            for row in old.execute(table.select()).mappings():
                values = {name: null() if value is None else value for name, value in row.items()}
                new.execute(created.tables[table.name].insert().values(values))
    file.unlink()


@pytest.fixture(scope="session")
def open_release(request, release, tmp_path_factory, face_weights):
    """Gives a new installation that holds the release's study."""

    def open_release(way):
        database, step = way.split("-")
        folder = tmp_path_factory.mktemp(way)
        if database == "sqlite":
            installation = Installation(folder)
        else:
            installation = LabServer(folder, request.getfixturevalue("postgresql").new_database())
        if step == "restored":
            installation.run("restore", release.stored / "backup.zip")
        else:
            shutil.copytree(release.stored / "data", installation.data)
            if database == "postgresql":
                move_database(installation.data / "femap.sqlite", installation)
        return installation

    return open_release


@pytest.fixture(scope="module", params=WAYS)
def served(request, open_release):
    """Shared, so a test must change nothing in it that people decided or models said."""
    installation = open_release(request.param)
    try:
        installation.serve()
        yield installation
    finally:
        installation.stop()
