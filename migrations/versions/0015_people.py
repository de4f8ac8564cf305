"""Name a recording's people by where they are, so that a choice among them outlasts any reading"""

import io
from typing import Any
from zipfile import BadZipFile

import numpy as np
import sqlalchemy as sa
from alembic import op

from webapp.storage import subjects_folder

revision = "0015"
down_revision = "0014"

PLACES = 9


def upgrade() -> None:
    with op.batch_alter_table("recording") as batch:
        batch.alter_column("choice", new_column_name="number")
        batch.alter_column("followed", new_column_name="face")
    for column in (
        sa.Column("people", sa.JSON(), nullable=False, server_default="[]"),
        sa.Column("choice", sa.JSON(), nullable=False, server_default="[]"),
        sa.Column("is_close", sa.Boolean(), nullable=False, server_default=sa.false()),
        sa.Column("likeness", sa.LargeBinary(), nullable=True),
    ):
        op.add_column("recording", column)

    connection = op.get_bind()
    recording = sa.Table("recording", sa.MetaData(), autoload_with=connection)
    for id_ in connection.scalars(
        sa.select(recording.c.id).where(recording.c.candidates > 0)
    ).all():
        row = connection.execute(recording.select().filter_by(id=id_)).one()
        people = [
            {"seconds": None, "places": [], "beside": [], "followed": False}
            for _ in range(row.candidates)
        ]
        people[row.face] |= {"seconds": row.faces / 10, "places": _places(row), "followed": True}
        choice = [] if row.number is None else [people[row.number]]
        is_close = len(people) > 1 and not choice and not row.confirmed
        values = {"people": people, "choice": choice, "is_close": is_close}
        connection.execute(recording.update().filter_by(id=id_).values(values))

    with op.batch_alter_table("recording") as batch:
        for name in ("number", "candidates", "appearance"):
            batch.drop_column(name)


def _places(row: Any) -> list[list[float]]:
    """Return some ticks with the followed face's place, in shares of the upright frame."""
    if row.measures:
        with np.load(io.BytesIO(row.measures), allow_pickle=False) as stored:
            size = (row.height, row.width) if row.turns % 2 else (row.width, row.height)
            return _spread(stored["ticks"], stored["centres"] / size)
    folder = subjects_folder() / row.subject_id / row.id / f"faces-{row.reading}"
    for name in sorted(row.face_files):
        try:
            with np.load(folder / name, allow_pickle=False) as stored:
                return _spread(stored["ticks"], stored["frame_points"].mean(axis=1))
        except (OSError, ValueError, EOFError, BadZipFile):  # damaged, or a portrait
            continue
    return []


def _spread(ticks: np.ndarray, places: np.ndarray) -> list[list[float]]:
    some = np.unique(np.arange(PLACES) * len(ticks) // PLACES)[: len(ticks)]
    return [[int(ticks[i]), *places[i].astype(float).round(3).tolist()] for i in some]
