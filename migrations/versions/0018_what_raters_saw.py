"""The blind record, who has seen others' labels, notes on categories, and labels' earlier names"""

import sqlalchemy as sa
from alembic import op

revision = "0018"
down_revision = "0017"


def upgrade() -> None:
    for table, column in (
        ("label", sa.Column("blind_name", sa.String())),
        ("category", sa.Column("note", sa.String())),
        ("category", sa.Column("noted_at", sa.DateTime())),
        ("category", sa.Column("seen_by", sa.JSON(), server_default="[]", nullable=False)),
        ("tree", sa.Column("earlier_ratings", sa.JSON(), server_default="[]", nullable=False)),
        ("own_label", sa.Column("became", sa.String())),
        (
            "own_label",
            sa.Column("is_private", sa.Boolean(), server_default=sa.false(), nullable=False),
        ),
    ):
        op.add_column(table, column)
    # So far a rating counted as blind unless its rater had labelled the category openly before.
    op.execute(
        "UPDATE label SET blind_name = name WHERE kind = 'blind' AND NOT EXISTS ("
        "SELECT 1 FROM label AS earlier WHERE earlier.category_id = label.category_id "
        "AND earlier.rater_id = label.rater_id AND earlier.kind IN ('open', 'settled') "
        "AND earlier.created_at < label.created_at)"
    )
