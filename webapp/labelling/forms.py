from datetime import datetime

from flask import request
from flask_wtf import FlaskForm
from wtforms import IntegerField, SelectField, StringField
from wtforms.validators import InputRequired, NumberRange

from engine.presets import MAX_SEED, PRESETS


def seen_at() -> datetime | None:
    """When the page that sent this form was made."""
    moment = request.form.get("was_time", type=datetime.fromisoformat)
    return moment and moment.replace(tzinfo=None)


class LabelForm(FlaskForm):
    label = StringField("Label", [InputRequired("Type a label.")])


class FindForm(FlaskForm):
    preset = SelectField("Preset", choices=list(PRESETS))
    seed = IntegerField("Seed", [InputRequired(), NumberRange(0, MAX_SEED)])
