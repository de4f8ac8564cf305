"""Samples of each recording's face, and a person's word that it shows its subject"""

import sqlalchemy as sa
from alembic import op

revision = "0010"
down_revision = "0009"


def upgrade() -> None:
    for column in (
        sa.Column("face_sample", sa.LargeBinary(), nullable=True),
        sa.Column("confirmed", sa.Boolean(), server_default=sa.false(), nullable=False),
    ):
        op.add_column("recording", column)
    # Whoever chose one of several faces has said that it is the subject's.
    recording = sa.table("recording", sa.column("choice"), sa.column("confirmed"))
    op.execute(recording.update().where(recording.c.choice.is_not(None)).values(confirmed=True))
