"""Marker tables"""

import secrets
from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "0004"
down_revision = "0003"


def upgrade() -> None:
    tables = _create(
        "marker_table",
        {"study_id": "study", "author_id": "account"},
        sa.Column("study_id", sa.String(20), nullable=False),
        sa.Column("name", sa.String(), nullable=False),
        sa.Column("author_id", sa.String(20)),
    )
    markers = _create(
        "marker",
        {"table_id": "marker_table", "recording_id": "recording"},
        sa.Column("table_id", sa.String(20), nullable=False),
        *(sa.Column(name, sa.Integer(), nullable=False) for name in ("number", "start", "end")),
        *(
            sa.Column(name, sa.String(), nullable=False)
            for name in ("name", "subject_key", "group", "visit", "file")
        ),
        sa.Column("recording_id", sa.String(20)),
        sa.Column("is_checked", sa.Boolean(), nullable=False),
    )
    op.create_index("ix_marker_subject_key", "marker", ["subject_key"])
    _create(
        "omission",
        {"marker_id": "marker", "recording_id": "recording"},
        sa.Column("marker_id", sa.String(20), nullable=False),
        sa.Column("recording_id", sa.String(20), nullable=False),
        sa.UniqueConstraint("marker_id", "recording_id", name="uq_omission_marker_id_recording_id"),
    )
    _move_imported_markers(tables, markers)


def _create(name: str, keys: dict[str, str], *items: Any) -> sa.Table:
    table = op.create_table(
        name,
        sa.Column("id", sa.String(20), nullable=False),
        *items,
        sa.Column("created_at", sa.DateTime(), nullable=False),
        sa.PrimaryKeyConstraint("id", name=f"pk_{name}"),
        *(
            sa.ForeignKeyConstraint(
                [column],
                [f"{parent}.id"],
                name=f"fk_{name}_{column}",
                ondelete="SET NULL" if parent == "account" else "CASCADE",
            )
            for column, parent in keys.items()
        ),
    )
    for column in keys:
        op.create_index(f"ix_{name}_{column}", name, [column])
    return table


def _move_imported_markers(tables: sa.Table, markers: sa.Table) -> None:
    """Whom a row was meant for was not kept, so each marker stays with its own recording."""
    imported = "kind = 'marker' AND imported_from IS NOT NULL"
    query = sa.text(
        "SELECT span.*, subject.study_id, subject.code_key FROM span "
        "JOIN recording ON recording.id = span.recording_id "
        f"JOIN subject ON subject.id = recording.subject_id WHERE {imported} "
        "ORDER BY subject.code_key, recording.created_at, span.start, span.id"
    ).columns(created_at=sa.DateTime())
    grouped: dict[tuple[str, str], list[Any]] = {}
    for span in op.get_bind().execute(query).mappings():
        grouped.setdefault((span["study_id"], span["imported_from"]), []).append(span)
    for (study_id, name), spans in grouped.items():
        table = {"id": secrets.token_hex(10), "study_id": study_id, "name": name}
        latest = max(spans, key=lambda span: span["created_at"])
        op.bulk_insert(tables, [table | {key: latest[key] for key in ("author_id", "created_at")}])
        kept = ("id", "name", "start", "end", "recording_id", "created_at")
        shared = {"table_id": table["id"], "group": "", "visit": "", "file": "", "is_checked": True}
        op.bulk_insert(
            markers,
            [
                {key: span[key] for key in kept}
                | {"number": number, "subject_key": span["code_key"], **shared}
                for number, span in enumerate(spans, 1)
            ],
        )
    op.execute(f"DELETE FROM span WHERE {imported}")
