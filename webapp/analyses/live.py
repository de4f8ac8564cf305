"""The live view. Each frame is one request, answered in the web process and stored nowhere."""

from typing import Any

import numpy as np
from flask import Blueprint, render_template, request
from flask.typing import ResponseReturnValue

from engine.predictions import Predictions
from femap.analysis import Analysis, intensity_column
from femap.columns import Column
from femap.measures import MEASURE_TRACKS
from webapp.measures.service import request_rest
from webapp.studies.access import load
from webapp.studies.service import palette
from webapp.subjects.models import Subject
from webapp.training.models import StoredModel
from webapp.training.service import latest_model, request_upgrade

blueprint = Blueprint("live", __name__)


@blueprint.get("/subjects/<subject_id>/live")
def page(subject_id: str) -> ResponseReturnValue:
    subject = load(Subject, subject_id)
    model = latest_model(subject)
    request_rest(subject)
    is_upgrading = model is not None and request_upgrade(model)
    return render_template(
        "analyses/live.html",
        subject=subject,
        model=model,
        is_upgrading=is_upgrading,
        tracks=_tracks(model) if model else {},
        measures=MEASURE_TRACKS,
        palette=palette(subject.study),
    )


def _tracks(model: StoredModel) -> dict[Column, str | None]:
    """Return the model's track columns, each with its label's colour or None."""
    colours = {intensity_column(label): colour for label, colour in palette(model.study).items()}
    nothing = Analysis(
        Predictions.none(len(model.labels)), model.labels, np.empty(0, object), range(0)
    )
    return {column: colours.get(column) for column in nothing.tracks()}


@blueprint.post("/subjects/<subject_id>/live")
def measured_frame(subject_id: str) -> ResponseReturnValue:
    return _answer(load(Subject, subject_id), None)


@blueprint.post("/models/<model_id>/live")
def frame(model_id: str) -> ResponseReturnValue:
    model = load(StoredModel, model_id)
    return _answer(model.subject, model)


def _answer(subject: Subject, model: StoredModel | None) -> dict[str, Any]:
    from webapp.analyses.live_frames import answer_frame

    # JSON rather than a form, whose larger files would be spooled to disk.
    return answer_frame(request.get_json(), subject, model)
