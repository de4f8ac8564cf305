"""Large arrays go last in their rows, since SQLite reads through them to reach a later column."""

import sqlalchemy as sa
from alembic import op

revision = "0023"
down_revision = "0022"

LAST = {
    "recording": ("measures",),
    "tree": ("frame_index", "space"),
    "category": ("packed",),
    "model": ("map_arrays", "arrays"),
    "analysis": ("packed",),
    "pair_series": ("data",),
}


def upgrade() -> None:
    if (connection := op.get_bind()).dialect.name != "sqlite":
        return
    for table, last in LAST.items():
        names = [column["name"] for column in sa.inspect(connection).get_columns(table)]
        order = (*(name for name in names if name not in last), *last)
        with op.batch_alter_table(table, recreate="always", partial_reordering=[order]):
            pass
