from flask_wtf import FlaskForm
from wtforms import IntegerField, StringField
from wtforms.validators import AnyOf, InputRequired

from webapp.studies.models import Role


class StudyForm(FlaskForm):
    name = StringField("Study's name", [InputRequired()])


class RoleForm(FlaskForm):
    role = IntegerField("Role", [AnyOf([Role.RATER.value, Role.EDITOR.value])])
