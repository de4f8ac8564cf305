from flask_wtf import FlaskForm
from flask_wtf.file import FileField, FileRequired
from wtforms import BooleanField, StringField
from wtforms.validators import InputRequired


class StretchForm(FlaskForm):
    start = StringField("From", [InputRequired("Drag across the timeline, or type a time.")])
    end = StringField("To", [InputRequired("Drag across the timeline, or type a time.")])
    name = StringField("Name", [InputRequired("Type or choose one.")])


class TableForm(FlaskForm):
    table = FileField("Table", [FileRequired("Choose a CSV or xlsx file.")])
    rest_is_neutral = BooleanField()
