from flask import Blueprint, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue

from webapp.jobs.service import active_jobs
from webapp.pages import download, jpeg
from webapp.studies.access import load, not_found
from webapp.subjects.models import Subject
from webapp.training import service
from webapp.training.map_figure import VIEWS, map_figure
from webapp.training.map_picture import MapPicture
from webapp.training.models import Model

blueprint = Blueprint("training", __name__)


@blueprint.post("/subjects/<subject_id>/femap")
def train(subject_id: str) -> ResponseReturnValue:
    service.request_training(load(Subject, subject_id))
    return redirect(url_for(".latest", subject_id=subject_id), 303)


@blueprint.get("/subjects/<subject_id>/femap")
def latest(subject_id: str) -> ResponseReturnValue:
    subject = load(Subject, subject_id)
    # Asked first, so that a job which ends in between cannot leave the old map on show.
    is_training = bool(active_jobs(subject.id, "train", "calibrate"))
    model = service.latest_model(subject)
    if is_training or model is None:
        return render_template("training/waiting.html", subject=subject, is_training=is_training)
    return _map_page(model)


@blueprint.get("/models/<model_id>")
def show(model_id: str) -> ResponseReturnValue:
    return _map_page(load(Model, model_id))


def _map_page(model: Model) -> str:
    return render_template(
        "training/map.html",
        subject=model.subject,
        model=model,
        models=service.models_of(model.subject),
        legend=MapPicture(model).legend,
        stale=service.is_stale(model),
    )


@blueprint.get("/models/<model_id>/map.json")
def map_data(model_id: str) -> ResponseReturnValue:
    return MapPicture(load(Model, model_id)).to_json()


@blueprint.get("/models/<model_id>/representatives.jpg")
def representatives(model_id: str) -> ResponseReturnValue:
    return jpeg(MapPicture(load(Model, model_id)).sprite())


@blueprint.get("/models/<model_id>/femap.<any(svg, png):extension>")
def figure(model_id: str, extension: str) -> ResponseReturnValue:
    model = load(Model, model_id)
    picture, view = MapPicture(model), request.args.get("view", VIEWS[0])
    if view not in VIEWS:
        not_found()
    top = request.args.get("top", picture.origin[0], type=int) % len(picture.grid)
    left = request.args.get("left", picture.origin[1], type=int) % len(picture.grid)
    name = f"femap-{model.subject.code}-model-{model.number}-{view}.{extension}"
    return download([map_figure(picture, view, (top, left), extension)], name)
