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

from engine.face.reader import FaceReader
from engine.features import descriptors
from engine.measures import action_units
from engine.versions import VERSIONS
from tests.support.installation import Installation, LabServer
from tests.webapp.lab import open_lab

HERE = Path(__file__).parent
RELEASES = sorted(path.parent.name for path in HERE.glob("*/stored.tar.xz"))
WAYS = ("sqlite-upgraded", "sqlite-restored", "postgresql-upgraded", "postgresql-restored")


@dataclass
class Release:
    version: str
    stored: Path
    expected: Path

    def json(self, name):
        return json.loads((self.expected / f"{name}.json").read_text())

    def table(self, name):
        return pd.read_csv(self.expected / name)


@pytest.fixture(scope="session", params=RELEASES)
def release(request, made_once):
    folder = HERE / request.param

    def unpack(stored):
        with tarfile.open(folder / "stored.tar.xz") as archive:
            archive.extraction_filter = getattr(tarfile, "data_filter", None)  # from Python 3.11.4
            archive.extractall(stored)

    return Release(request.param, made_once(request.param, unpack), folder / "expected")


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


@pytest.fixture
def installation(request, release, way, tmp_path, face_weights):
    """A new installation that holds the release's study, as it is before the first start."""
    database, step = way.split("-")
    if database == "sqlite":
        installation = Installation(tmp_path)
    else:
        installation = LabServer(tmp_path, request.getfixturevalue("postgresql").new_database())
    if step == "restored":
        installation.run("restore", release.stored / "backup.zip")
    else:
        shutil.copytree(release.stored / "data", installation.data)
        if database == "postgresql":
            move_database(installation.data / "femap.sqlite", installation)
    yield installation
    installation.stop()


@pytest.fixture
def lab(installation):
    with open_lab(installation) as lab:
        yield lab


@pytest.fixture
def raise_versions(monkeypatch):
    """Gives a function that makes this process a later version, whose stages give other values."""

    def raise_versions(*stages):
        for stage in stages:
            monkeypatch.setitem(VERSIONS, stage, VERSIONS[stage] + 1)
        if "reading" in stages:
            monkeypatch.setattr(FaceReader, "batches", without_some_frames(FaceReader.batches))
        if "features" in stages:
            monkeypatch.setattr(descriptors, "SHAPE_WEIGHT", -descriptors.SHAPE_WEIGHT)
        if "measures" in stages:
            old = action_units.default_read_out()
            monkeypatch.setitem(vars(old), "offsets", old.offsets - 0.5)

    return raise_versions


def without_some_frames(batches):
    return lambda *arguments: (each.take(each.ticks % 12 != 5) for each in batches(*arguments))
