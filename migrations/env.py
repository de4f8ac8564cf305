"""Runs the migrations on the app's own connection."""

from alembic import context
from flask import current_app

migrate = current_app.extensions["migrate"]

with migrate.db.engine.connect() as connection:
    if connection.dialect.name == "sqlite":
        # A batch migration drops and recreates its table, which would cascade.
        connection.exec_driver_sql("PRAGMA foreign_keys=OFF")
        # Python's driver opens no transaction for a schema change, so a crash would leave half.
        connection.exec_driver_sql("BEGIN IMMEDIATE")
    context.configure(
        connection=connection, target_metadata=migrate.db.metadata, **migrate.configure_args
    )
    with context.begin_transaction():
        context.run_migrations()
    connection.commit()
    connection.invalidate()  # its pragma must not return to the pool
