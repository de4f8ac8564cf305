"""Source folders"""

import sqlalchemy as sa
from alembic import op

revision = "0003"
down_revision = "0002"


def upgrade() -> None:
    op.add_column(
        "recording", sa.Column("source_folder", sa.String(), server_default="", nullable=False)
    )
