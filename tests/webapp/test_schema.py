import subprocess
import sys

from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from sqlalchemy import LargeBinary, NullPool, create_engine, inspect, text

from tests.conftest import on_both
from webapp.database import db


@on_both
def test_the_migrations_build_the_schema_that_the_code_expects(lab):
    context = MigrationContext.configure(db.session.connection())
    assert compare_metadata(context, db.metadata) == []


def test_sqlite_checks_keys_and_overwrites_what_it_deletes(lab):
    pragmas = ("foreign_keys", "secure_delete", "journal_mode")
    assert [db.session.scalar(text(f"PRAGMA {name}")) for name in pragmas] == [1, 1, "wal"]


def test_sqlite_has_no_column_after_a_large_array(lab):
    """It would read through the array for every row that is loaded."""
    for table in db.metadata.tables.values():
        blobs = {c.name for c in table.columns if isinstance(c.type, LargeBinary)}
        large = blobs - {"likeness", "quality", "shares"}
        stored = [column["name"] for column in inspect(db.engine).get_columns(table.name)]
        assert set(stored[len(stored) - len(large) :]) == large, table.name


def test_a_command_knows_every_table_though_it_loads_no_views(installation):
    script = (
        "from webapp.app import create_app, db; create_app(with_views=False);"
        "print(*db.metadata.tables)"
    )
    known = subprocess.check_output([sys.executable, "-c", script], env=installation.environment)
    stored = inspect(create_engine(installation.database_url, poolclass=NullPool)).get_table_names()
    assert {*known.decode().split(), "alembic_version"} == set(stored)
