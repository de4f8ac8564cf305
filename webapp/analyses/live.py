"""The live view. It is no job: each frame is one request, answered in the web process."""

from flask import Blueprint, render_template, request
from flask.typing import ResponseReturnValue

from engine.errors import InputError
from webapp.analyses.live_frames import answer_frame
from webapp.studies.access import load
from webapp.subjects.models import Subject
from webapp.training.models import Model
from webapp.training.service import latest_model

blueprint = Blueprint("live", __name__)

LAST_TICK = 2**30


@blueprint.get("/subjects/<subject_id>/live")
def page(subject_id: str) -> ResponseReturnValue:
    subject = load(Subject, subject_id)
    return render_template("analyses/live.html", subject=subject, model=latest_model(subject))


@blueprint.post("/models/<model_id>/live")
def frame(model_id: str) -> ResponseReturnValue:
    model = load(Model, model_id)
    # JSON rather than a form, whose larger files would be spooled to disk.
    match request.get_json():
        case {"frame": str(jpeg), "tick": int(tick), "state": dict(state)} if 0 <= tick < LAST_TICK:
            return answer_frame(model, jpeg, tick, state)
    raise InputError("A live frame needs its picture, its tick and the last answer's state.")
