from flask_wtf import FlaskForm
from wtforms import StringField
from wtforms.validators import InputRequired, Length

from webapp.subjects.service import MAX_CODE_LENGTH


class SubjectForm(FlaskForm):
    code = StringField(
        "Subject's code",
        [InputRequired(), Length(max=MAX_CODE_LENGTH)],
        description="A code such as p01, rather than the person's name.",
        render_kw={"autofocus": True, "autocomplete": "off"},
    )
