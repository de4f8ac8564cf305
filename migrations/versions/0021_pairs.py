"""Each recording's place in a conversation."""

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
