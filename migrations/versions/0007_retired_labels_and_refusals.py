"""Retired labels, and jobs that were refused"""

import sqlalchemy as sa
from alembic import op

revision = "0007"
down_revision = "0006"


def upgrade() -> None:
    op.add_column(
        "own_label", sa.Column("retired", sa.Boolean(), server_default=sa.false(), nullable=False)
    )
    op.add_column(
        "job", sa.Column("is_refused", sa.Boolean(), server_default=sa.false(), nullable=False)
    )
