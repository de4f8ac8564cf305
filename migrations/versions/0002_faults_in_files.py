"""Faults in files"""

import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"


def upgrade() -> None:
    op.add_column("recording", sa.Column("lead_in", sa.Double(), nullable=True))
    op.add_column("recording", sa.Column("damaged", sa.JSON(), server_default="[]", nullable=False))
    op.add_column(
        "recording", sa.Column("file_notes", sa.JSON(), server_default="[]", nullable=False)
    )
    op.add_column("recording", sa.Column("turns", sa.Integer(), server_default="0", nullable=False))
