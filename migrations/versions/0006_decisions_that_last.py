"""Decisions that last"""

from collections import defaultdict

import sqlalchemy as sa
from alembic import op

revision = "0006"
down_revision = "0005"


def upgrade() -> None:
    for table_name, column in (
        ("category", sa.Column("by_hand", sa.Boolean(), server_default=sa.false(), nullable=False)),
        (
            "tree",
            sa.Column("is_withdrawn", sa.Boolean(), server_default=sa.false(), nullable=False),
        ),
        ("tree", sa.Column("reason", sa.String(), server_default="", nullable=False)),
        ("tree", sa.Column("notices", sa.JSON(), server_default="[]", nullable=False)),
        ("tree", sa.Column("last_model", sa.Integer())),
    ):
        op.add_column(table_name, column)
    connection, schema = op.get_bind(), sa.MetaData()
    schema.reflect(connection, only=("recording", "tree", "category", "label", "edit", "model"))
    _name_the_faces(connection, schema)
    _note_the_models(connection, schema)
    _mark_splits_and_merges(connection, schema)
    _mark_accepted_suggestions(connection, schema)


def _name_the_faces(connection: sa.Connection, schema: sa.MetaData) -> None:
    recording = schema.tables["recording"]
    readings = connection.execute(sa.select(recording.c.reading, recording.c.followed))
    followed = {row.reading: row.followed for row in readings}
    for table in (schema.tables["tree"], schema.tables["model"]):
        for id_, sources in connection.execute(sa.select(table.c.id, table.c.sources)).all():
            named = [source | {"face": followed.get(source["reading"])} for source in sources]
            connection.execute(table.update().filter_by(id=id_).values(sources=named))


def _note_the_models(connection: sa.Connection, schema: sa.MetaData) -> None:
    tree, category, model = (schema.tables[name] for name in ("tree", "category", "model"))
    models = sa.select(model.c.number, model.c.categories).order_by(model.c.number)
    for number, categories in connection.execute(models).all():
        own = sa.select(category.c.tree_id).filter_by(id=categories[0]["id"])
        connection.execute(tree.update().where(tree.c.id.in_(own)).values(last_model=number))


def _mark_splits_and_merges(connection: sa.Connection, schema: sa.MetaData) -> None:
    category, edit = schema.tables["category"], schema.tables["edit"]
    for step in connection.execute(edit.select().where(edit.c.kind.in_(("split", "merge")))).all():
        (id_,) = step.before
        path = connection.execute(sa.select(category.c.path).filter_by(id=id_)).scalar_one()
        paths = [path] if step.kind == "merge" else [f"{path}0", f"{path}1"]
        made = category.c.tree_id == step.tree_id, category.c.path.in_(paths)
        connection.execute(category.update().where(*made).values(by_hand=True))


def _mark_accepted_suggestions(connection: sa.Connection, schema: sa.MetaData) -> None:
    label, edit = schema.tables["label"], schema.tables["edit"]
    accepted = label.update().filter_by(kind="open").values(kind="accepted")
    connection.execute(accepted.where(label.c.rater_id.is_(None)))
    last_step: dict[str | None, dict[str, str]] = defaultdict(dict)  # by rater and category
    for step in connection.execute(edit.select().order_by(edit.c.created_at)).all():
        labelled = [id_ for id_, values in step.before.items() if "label" in values]
        last_step[step.rater_id] |= dict.fromkeys(labelled, step.kind)
        if step.kind == "accept":
            before = {id_: values | {"accepted": None} for id_, values in step.before.items()}
            connection.execute(edit.update().filter_by(id=step.id).values(before=before))
    for given in connection.execute(label.select().filter_by(kind="open")).all():
        if last_step[given.rater_id].get(given.category_id) == "accept":
            # Its copies in later trees have the same time.
            same = {"rater_id": given.rater_id, "name": given.name, "created_at": given.created_at}
            connection.execute(accepted.filter_by(**same))
