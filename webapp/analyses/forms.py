from flask_wtf import FlaskForm
from flask_wtf.file import FileField, FileRequired
from wtforms import BooleanField, StringField
from wtforms.validators import InputRequired

ADD = "/add"
"""The answer that a new table replaces none. No file's name or id has a slash."""
CHANGED_MEANWHILE = (
    "The table that this one was to replace has just been replaced or removed, so nothing was "
    "imported. Look at the tables, and choose again."
)


def same_name(name: str) -> str:
    return (
        f"There is a table “{name}” already, so nothing was imported. Choose whether the new one "
        "replaces it or is added to it."
    )


class StretchForm(FlaskForm):
    start = StringField("From", [InputRequired("Drag across the timeline, or type a time.")])
    end = StringField("To", [InputRequired("Drag across the timeline, or type a time.")])
    name = StringField("Name", [InputRequired("Type or choose one.")])


class TableForm(FlaskForm):
    table = FileField("Table", [FileRequired("Choose a CSV or xlsx file.")])
    replaces = StringField()
    rest_is_neutral = BooleanField()
