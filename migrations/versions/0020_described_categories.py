"""Every category has a description, and results say what their model was trained on."""

from alembic import op

revision = "0020"
down_revision = "0019"


def upgrade() -> None:
    op.alter_column("category", "suggestion_reason", new_column_name="units")
    op.execute("DELETE FROM result")  # a cache, whose rows lack the new fact
