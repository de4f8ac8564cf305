"""A study's trial settings, and each recording's part in its results"""

import sqlalchemy as sa
from alembic import op

revision = "0013"
down_revision = "0012"


def upgrade() -> None:
    op.add_column("study", sa.Column("trial_settings", sa.JSON(), nullable=True))
    op.create_table(
        "result",
        sa.Column("id", sa.String(20), primary_key=True),
        *(
            sa.Column(
                f"{table}_id",
                sa.String(20),
                sa.ForeignKey(f"{table}.id", ondelete="CASCADE"),
                nullable=table == "analysis",
                index=True,
            )
            for table in ("recording", "analysis")
        ),
        sa.Column("stamp", sa.String(80), nullable=False),
        *(sa.Column(name, sa.JSON(), nullable=False) for name in ("facts", "about")),
        *(sa.Column(name, sa.LargeBinary()) for name in ("trials", "courses", "shares")),
        sa.Column("created_at", sa.DateTime(), nullable=False),
        sa.UniqueConstraint("recording_id"),
    )
