from flask_wtf import FlaskForm
from wtforms import SelectField, StringField
from wtforms.validators import InputRequired

from webapp.studies.models import Role


class StudyForm(FlaskForm):
    name = StringField("Study's name", [InputRequired()])


class RoleForm(FlaskForm):
    role = SelectField("Role", choices=[Role.RATER.value, Role.EDITOR.value], coerce=int)
