"""Each subject's stored status, so that a study's pages need no query for each subject."""

import sqlalchemy as sa
from alembic import op

revision = "0022"
down_revision = "0021"


def upgrade() -> None:
    op.add_column("subject", sa.Column("status", sa.JSON()))
    op.add_column("subject", sa.Column("status_stamp", sa.String()))
