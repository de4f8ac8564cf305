"""Each marker's clock, task and run, and each table's source. Results are cut again."""

import sqlalchemy as sa
from alembic import op

revision = "0017"
down_revision = "0016"


def upgrade() -> None:
    # Stored markers keep their recordings, and still follow the offset, so that none moves.
    for table, name, default in (
        ("marker", "entities", ""),
        ("marker", "clock", "log"),
        ("marker_table", "source", ""),
    ):
        op.add_column(table, sa.Column(name, sa.String(), server_default=default, nullable=False))
    op.execute("DELETE FROM result")
    for name in ("about", "trials", "courses"):
        op.drop_column("result", name)
    for name in ("courses", "trials"):
        op.add_column("result", sa.Column(name, sa.LargeBinary()))
