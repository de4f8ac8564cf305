"""The FEMap page, with its figures and the model's file."""

from dataclasses import asdict

from flask import Blueprint, Response, flash, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue

from femap import plotting
from femap.plotting.map_picture import named_regions
from webapp.jobs.kinds import Kind
from webapp.jobs.service import active_jobs
from webapp.measures.service import request_calibration
from webapp.pages import back, download, jpeg
from webapp.studies.access import load, not_found
from webapp.subjects.models import Subject
from webapp.training import service
from webapp.training.models import StoredModel
from webapp.training.pictures import picture_of

blueprint = Blueprint("training", __name__)


@blueprint.post("/subjects/<subject_id>/femap")
def train(subject_id: str) -> ResponseReturnValue:
    service.request_training(load(Subject, subject_id))
    return redirect(url_for(".latest", subject_id=subject_id), 303)


@blueprint.get("/subjects/<subject_id>/femap")
def latest(subject_id: str) -> ResponseReturnValue:
    subject = load(Subject, subject_id)
    # Query the jobs first, so that one which ends in between cannot leave the old map on show.
    is_training = bool(active_jobs(subject.id, Kind.TRAIN, Kind.CALIBRATE, Kind.UPGRADE))
    model = service.waiting_model(subject) or service.latest_model(subject)
    if is_training or model is None:
        return render_template("training/waiting.html", subject=subject, is_training=is_training)
    return _map_page(model)


@blueprint.get("/models/<model_id>")
def show(model_id: str) -> ResponseReturnValue:
    return _map_page(load(StoredModel, model_id))


def _map_page(model: StoredModel) -> str:
    return render_template(
        "training/map.html",
        subject=model.subject,
        model=model,
        in_use=service.latest_model(model.subject),
        models=service.models_of(model.subject),
        legend=picture_of(model).legend,
        stale=service.is_stale(service.last_trained(model.subject) or model),
    )


@blueprint.get("/models/<model_id>/map.json")
def map_data(model_id: str) -> ResponseReturnValue:
    return picture_of(load(StoredModel, model_id)).to_json()


@blueprint.get("/models/<model_id>/representatives.jpg")
def representatives(model_id: str) -> ResponseReturnValue:
    return jpeg(picture_of(load(StoredModel, model_id)).sprite())


@blueprint.get("/models/<model_id>/femap.<any(svg, png):extension>")
def figure(model_id: str, extension: str) -> ResponseReturnValue:
    model = load(StoredModel, model_id)
    picture, view = picture_of(model), request.args.get("view", plotting.MAP_VIEWS[0])
    if view not in plotting.MAP_VIEWS:
        not_found()
    top = request.args.get("top", picture.origin[0], type=int) % len(picture.grid)
    left = request.args.get("left", picture.origin[1], type=int) % len(picture.grid)
    name = f"femap-{model.subject.code}-model-{model.number}-{view}.{extension}"
    return download([plotting.render_map(picture, view, (top, left), extension)], name)


@blueprint.get("/models/<model_id>/thumbnail.png")
def thumbnail(model_id: str) -> ResponseReturnValue:
    return Response(picture_of(load(StoredModel, model_id)).thumbnail(), mimetype="image/png")


@blueprint.get("/models/<model_id>/names.json")
def map_names(model_id: str) -> ResponseReturnValue:
    """Return where the labels' names go, given their sizes in cells and how the map is panned."""
    picture, asked = picture_of(load(StoredModel, model_id)), request.args
    top, left = (asked.get(side, 0, type=int) % len(picture.grid) for side in ("top", "left"))
    widths, height = asked.getlist("width", type=float), asked.get("height", 1.0, type=float)
    if len(widths) != len(picture.labels):
        widths = [5.0] * len(picture.labels)
    return [asdict(region) for region in named_regions(picture.grid, (top, left), widths, height)]


@blueprint.get("/models/<model_id>/model.femap")
def model_file(model_id: str) -> ResponseReturnValue:
    from webapp.training.fitting import portable_model

    model = load(StoredModel, model_id)
    if model is service.latest_model(model.subject) and service.request_upgrade(model):
        flash("The model is being trained again for this version. Download it then.", "success")
        return redirect(url_for(".latest", subject_id=model.subject_id), 303)
    if request_calibration(model.subject):
        flash("The calibration is being read again for the file. Try again shortly.", "success")
        return back()
    return download([portable_model(model).to_bytes()], f"{model.subject.code}.femap")
