"""The versions of the code that made readings, categories and models"""

import sqlalchemy as sa
from alembic import op

revision = "0008"
down_revision = "0007"


def upgrade() -> None:
    first = '{"reading": 1, "features": 1, "model": 1}'
    for table in ("tree", "model"):
        op.add_column(table, sa.Column("versions", sa.JSON(), server_default=first, nullable=False))
    op.add_column("model", sa.Column("stands_for", sa.Integer(), nullable=True))
    op.add_column(
        "recording", sa.Column("reading_version", sa.Integer(), server_default="1", nullable=False)
    )
