"""The database: the base of all rows, its connection settings and its migrations."""

import logging
import os
import secrets
import sqlite3
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from datetime import UTC, datetime
from functools import wraps
from importlib.resources import files
from typing import Any, TypeVar

from flask import Flask, current_app
from flask_sqlalchemy import SQLAlchemy
from sqlalchemy import (
    JSON,
    URL,
    Connection,
    Dialect,
    ForeignKey,
    MetaData,
    String,
    event,
    inspect,
    make_url,
    text,
    update,
)
from sqlalchemy.exc import ArgumentError, DBAPIError, OperationalError
from sqlalchemy.orm import DeclarativeBase, Mapped, MappedColumn, Session, mapped_column

from engine.errors import InputError
from engine.versions import VERSIONS
from webapp import storage
from webapp.settings import settings

T = TypeVar("T")
R = TypeVar("R", bound="Row")

MIGRATIONS = files("femap_assets.migrations")
RECONNECT_SECONDS = 0.5
POSTGRESQL_TIMEOUTS = {"connect_timeout": "5", "tcp_user_timeout": "15000"}
"""Timeouts that keep an unreachable database server from holding each request for minutes."""

log = logging.getLogger(__name__)


class UnknownRevision(Exception):
    """The database names a migration that this version does not have."""


def new_id() -> str:
    """Return a random id. Ids are never reused, so an old link or task cannot reach another row."""
    return secrets.token_hex(10)


def now() -> datetime:
    """Return the time in UTC without a time zone, which is the form that SQLite gives back."""
    return datetime.now(UTC).replace(tzinfo=None)


class Row(DeclarativeBase):
    """The base class of every table, with a random id and a time of creation."""

    metadata = MetaData(
        naming_convention={
            "ix": "ix_%(column_0_label)s",
            "uq": "uq_%(table_name)s_%(column_0_N_name)s",
            "fk": "fk_%(table_name)s_%(column_0_name)s",
            "pk": "pk_%(table_name)s",
        }
    )

    id: Mapped[str] = mapped_column(String(20), primary_key=True, default=new_id, sort_order=-1)
    created_at: Mapped[datetime] = mapped_column(default=now, sort_order=1)


def belongs_to(table: str) -> MappedColumn[Any]:
    """Declare a foreign key whose row is deleted with the row that it points to."""
    return mapped_column(ForeignKey(f"{table}.id", ondelete="CASCADE"), index=True)


def refers_to(table: str) -> MappedColumn[Any]:
    """Declare a foreign key that becomes NULL when the row that it points to is deleted."""
    return mapped_column(ForeignKey(f"{table}.id", ondelete="SET NULL"), index=True)


def made_by_versions() -> MappedColumn[Any]:
    """Declare a column that records the stage versions under which the row's arrays were made."""
    return mapped_column(JSON, default=lambda: dict(VERSIONS))


# Rows stay loaded after a commit, so that reading one opens no transaction in a computation.
db = SQLAlchemy(metadata=Row.metadata, session_options={"expire_on_commit": False})


def find(kind: type[T], row_id: str) -> T | None:
    """Get a row by an id from a URL, which may hold a zero byte that PostgreSQL refuses."""
    return db.session.get(kind, row_id) if row_id.isalnum() else None


def lock_row(table_name: str, row_id: str) -> bool:
    """Lock a row against other writers until the commit. Return False if it no longer exists.

    To rule out deadlocks, lock a subject before changing anything that belongs to it.
    """
    table = Row.metadata.tables[table_name]
    touch = update(table).filter_by(id=row_id).values(created_at=table.c.created_at)
    return db.session.scalar(touch.returning(table.c.id)) is not None


def commit_or_undo(undo: ExitStack) -> None:
    """Commit, and run `undo` only if that has surely failed.

    A commit whose answer was lost may have happened, and then its files must stay.
    """
    db.session.flush()
    actions = undo.pop_all()
    try:
        db.session.commit()
    except DBAPIError as error:
        if not error.connection_invalidated:
            actions.close()
        raise


@contextmanager
def snapshot() -> Iterator[Session]:
    """Replace `db.session` with a session for reading that sees every table at the same moment.

    Rows that were loaded before belong to the other session, so load them again inside.
    """
    outer = db.session()
    outer.rollback()  # frees its connection
    with db.engine.connect() as connection:
        if connection.dialect.name == "sqlite":
            connection.exec_driver_sql("BEGIN")
        else:
            connection.execution_options(isolation_level="REPEATABLE READ")
        with Session(connection, info={"answers": {}}) as session:
            registry: Any = db.session.registry
            registry.set(session)
            try:
                yield session
            finally:
                registry.set(outer)


def once_per_snapshot(ask: Callable[[R], T]) -> Callable[[R], T]:
    """Cache a function of one row for the duration of a `snapshot`, in which nothing changes.

    The result must be small, and callers must not alter it.
    """

    @wraps(ask)
    def remembering(row: R) -> T:
        answers = db.session.info.get("answers", {})
        if (key := (ask, row.id)) not in answers:
            answers[key] = ask(row)
        return answers[key]

    return remembering


def after_commit(action: Callable[[], object]) -> None:
    """Run `action` after the next commit, or drop it if the transaction is rolled back."""
    db.session.info.setdefault("after_commit", []).append(action)


@event.listens_for(db.session, "after_commit")
def _run_deferred(session: Session) -> None:
    for action in session.info.pop("after_commit", []):
        try:
            action()
        except OSError as error:  # or the caller would think that the commit failed
            log.warning("Tidying up failed: %s", error)


@event.listens_for(db.session, "after_rollback")
def _drop_deferred(session: Session) -> None:
    session.info.pop("after_commit", None)


def _configure_sqlite(connection: sqlite3.Connection, record: object) -> None:
    for pragma in ("busy_timeout=30000", "journal_mode=WAL", "foreign_keys=ON", "secure_delete=ON"):
        connection.execute(f"PRAGMA {pragma}")


def _url() -> URL:
    if given := settings().database_url:
        url = make_url(given)
        if url.drivername in ("postgres", "postgresql", "postgresql+psycopg"):
            return url.set(
                drivername="postgresql+psycopg", query={**POSTGRESQL_TIMEOUTS, **url.query}
            )
        return url
    return URL.create("sqlite", database=str(storage.sqlite_file("femap.sqlite")))


def init_app(app: Flask) -> None:
    """Connect, and bring the schema up to date."""
    # Hidden parameters keep names and faces out of logged errors.
    app.config["SQLALCHEMY_ENGINE_OPTIONS"] = {"pool_pre_ping": True, "hide_parameters": True}
    try:
        app.config["SQLALCHEMY_DATABASE_URI"] = _url()
        db.init_app(app)
    except (ArgumentError, ValueError) as error:
        raise InputError(
            "FEMAP_DATABASE_URL must look like postgresql://name:password@host/database."
        ) from error
    except ImportError as error:
        raise InputError(
            f"The database's driver is missing ({error}). Install femap-lab[server]."
        ) from error
    if db.engine.dialect.name == "sqlite":
        event.listen(db.engine, "connect", _configure_sqlite)
    if os.environ.get("FLASK_RUN_FROM_CLI"):  # for `flask db`
        _alembic_config()
    try:
        with storage.lock("migrations"):
            if not _is_current():
                migrate()
    except OperationalError as error:
        raise InputError(f"The database cannot be opened: {error.orig}") from error
    except UnknownRevision as error:
        raise InputError(
            "The database belongs to a newer FEMap Lab. Upgrade to open it."
        ) from error


def retry_connections() -> None:
    """From now on, retry a database that is unreachable instead of failing to connect.

    A job holds no connection while it computes, so it can store its result after a restart.
    """

    @event.listens_for(db.engine, "do_connect")
    def connect(dialect: Dialect, record: object, arguments: Any, options: Any) -> Any:
        warned = False
        while True:
            try:
                return dialect.connect(*arguments, **options)
            except dialect.loaded_dbapi.OperationalError as error:
                if not warned:
                    log.warning("Waiting for the database: %s", error)
                warned = True
                time.sleep(RECONNECT_SECONDS)


def stored_revision(connection: Connection) -> str | None:
    """Return the number of the last migration applied, or None for a new database."""
    if not inspect(connection).has_table("alembic_version"):
        return None
    return connection.scalar(text("SELECT version_num FROM alembic_version"))


def _is_current() -> bool:
    """Return whether the schema is up to date, without the slow import of Alembic.

    Migrations are numbered from 1, so the newest one's number is the count of their files.
    """
    scripts = sum(each.name.endswith(".py") for each in (MIGRATIONS / "versions").iterdir())
    with db.engine.connect() as connection:
        return stored_revision(connection) == f"{scripts:04}"


def migrate(revision: str = "head") -> None:
    from alembic import command, util

    try:
        # Not Flask-Migrate's own `upgrade`, which ends the process on an error.
        command.upgrade(_alembic_config(), revision)
    except util.CommandError as error:
        raise UnknownRevision(revision) from error


def _alembic_config() -> Any:
    from flask_migrate import Migrate

    if "migrate" not in current_app.extensions:
        Migrate(current_app, db, directory=str(MIGRATIONS), render_as_batch=True)
    return current_app.extensions["migrate"].migrate.get_config()
