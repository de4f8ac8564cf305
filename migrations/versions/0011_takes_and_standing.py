"""Takes, and whether a retrained model is in use"""

import sqlalchemy as sa
from alembic import op

revision = "0011"
down_revision = "0010"


def upgrade() -> None:
    op.create_table(
        "corrected_takes",
        sa.Column("id", sa.String(20), primary_key=True),
        sa.Column(
            "recording_id",
            sa.String(20),
            sa.ForeignKey("recording.id", ondelete="CASCADE"),
            nullable=False,
            index=True,
        ),
        sa.Column("takes", sa.JSON(), nullable=False),
        sa.Column("created_at", sa.DateTime(), nullable=False),
        sa.UniqueConstraint("recording_id"),
    )
    op.add_column("tree", sa.Column("takes", sa.JSON(), server_default="{}", nullable=False))
    op.add_column(
        "model", sa.Column("standing", sa.String(), server_default="adopted", nullable=False)
    )
