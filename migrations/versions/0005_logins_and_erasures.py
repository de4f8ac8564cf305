"""Logins and erasures"""

from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "0005"
down_revision = "0004"


def _create_table(name: str, *parts: Any) -> None:
    op.create_table(
        name,
        sa.Column("id", sa.String(length=20), nullable=False),
        *parts,
        sa.Column("created_at", sa.DateTime(), nullable=False),
        sa.PrimaryKeyConstraint("id", name=op.f(f"pk_{name}")),
    )


def upgrade() -> None:
    with op.batch_alter_table("account") as account:
        account.drop_constraint(op.f("uq_account_session_key"), type_="unique")
        account.drop_column("session_key")
    _create_table(
        "login",
        sa.Column("account_id", sa.String(length=20), nullable=False),
        sa.ForeignKeyConstraint(
            ["account_id"], ["account.id"], name=op.f("fk_login_account_id"), ondelete="CASCADE"
        ),
    )
    op.create_index(op.f("ix_login_account_id"), "login", ["account_id"])
    _create_table(
        "erased_code",
        sa.Column("salt", sa.String(), nullable=False),
        sa.Column("digest", sa.String(), nullable=False),
    )
    _create_table("unfinished_erasure", sa.Column("subject_id", sa.String(length=20)))
    op.create_index(op.f("ix_recording_checksum"), "recording", ["checksum"])
    op.create_index(op.f("ix_recording_reading"), "recording", ["reading"])
