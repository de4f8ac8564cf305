from flask_wtf import FlaskForm
from wtforms import IntegerField, StringField
from wtforms.validators import InputRequired, Length, Regexp

from webapp.recordings.naming import Shows

ONE_LINE = Regexp(r"[^\x00]*\Z")


class UploadForm(FlaskForm):
    name = StringField("File name", [InputRequired(), Length(max=255), ONE_LINE])
    size = IntegerField("Size", [InputRequired()])
    stamp = StringField("Last change", [InputRequired(), Length(max=40), ONE_LINE])


class ShowsForm(FlaskForm):
    expression = StringField("Expression")
    pattern = StringField("Pattern")

    @property
    def shows(self) -> Shows:
        return Shows.parse(self.expression.data, self.pattern.data)
