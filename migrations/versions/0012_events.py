"""Markers in seconds, their further columns, and the offsets of recordings"""

import sqlalchemy as sa
from alembic import op

revision = "0012"
down_revision = "0011"


def upgrade() -> None:
    for table, column in (
        ("marker_table", sa.Column("narrowed_to", sa.String(), server_default="", nullable=False)),
        ("marker_table", _list("further_columns")),
        ("marker", sa.Column("onset", sa.Double(), server_default="0", nullable=False)),
        ("marker", sa.Column("duration", sa.Double())),
        ("marker", _list("further")),
    ):
        op.add_column(table, column)
    op.execute('UPDATE marker SET onset = start / 10.0, duration = ("end" - start) / 10.0')
    # Not in a batch, which on SQLite drops the table, and with it the omissions of its markers.
    op.drop_column("marker", "start")
    op.drop_column("marker", "end")
    op.create_table(
        "clock_offset",
        sa.Column("id", sa.String(20), nullable=False),
        sa.Column("recording_id", sa.String(20), nullable=False),
        sa.Column("seconds", sa.Double(), nullable=False),
        sa.Column("is_from_manifest", sa.Boolean(), nullable=False),
        sa.Column("created_at", sa.DateTime(), nullable=False),
        sa.PrimaryKeyConstraint("id", name="pk_clock_offset"),
        sa.UniqueConstraint("recording_id", name="uq_clock_offset_recording_id"),
        sa.ForeignKeyConstraint(
            ["recording_id"],
            ["recording.id"],
            name="fk_clock_offset_recording_id",
            ondelete="CASCADE",
        ),
    )
    op.create_index("ix_clock_offset_recording_id", "clock_offset", ["recording_id"])


def _list(name: str) -> sa.Column:
    return sa.Column(name, sa.JSON(), server_default="[]", nullable=False)
