"""The study in which each code was erased, and who could see that study then."""

import sqlalchemy as sa
from alembic import op

revision = "0019"
down_revision = "0018"


def upgrade() -> None:
    op.add_column("erased_code", sa.Column("study_id", sa.String(20)))
    op.add_column(
        "erased_code", sa.Column("known_to", sa.JSON(), server_default="[]", nullable=False)
    )
