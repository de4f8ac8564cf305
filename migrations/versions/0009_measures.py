"""Measurements of recordings, and the reasons for suggested labels"""

import sqlalchemy as sa
from alembic import op

revision = "0009"
down_revision = "0008"


def upgrade() -> None:
    for column in (
        sa.Column("measures", sa.LargeBinary(), nullable=True),
        sa.Column("measures_version", sa.Integer(), server_default="0", nullable=False),
        sa.Column("mirrored", sa.Boolean(), server_default=sa.false(), nullable=False),
    ):
        op.add_column("recording", column)
    op.add_column("category", sa.Column("suggestion_reason", sa.String(), nullable=True))
