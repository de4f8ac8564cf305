"""Each recording's place in a conversation, and the measures that are kept for its pair."""

import sqlalchemy as sa
from alembic import op

revision = "0021"
down_revision = "0020"


def upgrade() -> None:
    for column in (
        *(sa.Column(name, sa.String()) for name in ("pair", "condition", "side")),
        sa.Column("is_paired_by_hand", sa.Boolean(), nullable=False, server_default=sa.false()),
    ):
        op.add_column("recording", column)
    op.create_table(
        "pair_series",
        sa.Column("id", sa.String(20), nullable=False),
        sa.Column("recording_id", sa.String(20), nullable=False),
        sa.Column("stamp", sa.String(80), nullable=False),
        sa.Column("data", sa.LargeBinary(), nullable=False),
        sa.Column("created_at", sa.DateTime(), nullable=False),
        sa.ForeignKeyConstraint(
            ["recording_id"], ["recording.id"], "fk_pair_series_recording_id", ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("id", name="pk_pair_series"),
        sa.UniqueConstraint("recording_id", name="uq_pair_series_recording_id"),
    )
    op.create_index("ix_pair_series_recording_id", "pair_series", ["recording_id"])
