"""The pages that look across studies and subjects."""

from dataclasses import asdict

from flask import Blueprint, Response, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue

from webapp.accounts.guard import me
from webapp.pages import back, flash_problems
from webapp.studies.access import load, not_found
from webapp.studies.labels import palette
from webapp.studies.models import Role, Study
from webapp.studies.service import role_of, studies_of
from webapp.subjects.service import subjects_of
from webapp.training.map_picture import MapPicture
from webapp.training.models import Model
from webapp.training.regions import named_regions
from webapp.workflows.demo import has_real_subjects, start_demo
from webapp.workflows.stage import stage_of, stages_of
from webapp.workflows.standing import standing_of
from webapp.workflows.study.bulk import ACTIONS, take_for_all

blueprint = Blueprint("overview", __name__)
blueprint.add_app_template_global(stage_of)


@blueprint.get("/")
def home() -> ResponseReturnValue:
    match studies_of(me()):
        case []:
            return render_template("workflows/welcome.html")
        case [only]:
            return redirect(url_for(".study", study_id=only.id))
    return redirect(url_for(".studies"))


@blueprint.get("/studies")
def studies() -> ResponseReturnValue:
    sizes = {study: len(subjects_of(study)) for study in studies_of(me())}
    return render_template("workflows/studies.html", sizes=sizes)


@blueprint.post("/demo")
def demo() -> ResponseReturnValue:
    subject = start_demo(me())
    return redirect(url_for("recordings.index", subject_id=subject.id), 303)


@blueprint.get("/studies/<study_id>")
def study(study_id: str) -> ResponseReturnValue:
    study = load(Study, study_id, Role.RATER)
    if role_of(me(), study) == Role.RATER:
        return redirect(url_for("raters.queue", study_id=study.id))
    subjects = subjects_of(study)
    stages = stages_of(subjects)
    return render_template(
        "workflows/study.html",
        study=study,
        is_demo=bool(subjects) and not has_real_subjects(study),
        rows=list(zip(subjects, stages, strict=True)),
        actions=[(name, a.title, sum(map(a.applies_to, stages))) for name, a in ACTIONS.items()],
    )


@blueprint.post("/studies/<study_id>/all/<action>")
def act(study_id: str, action: str) -> ResponseReturnValue:
    study = load(Study, study_id)
    flash_problems(take_for_all(study, ACTIONS.get(action) or not_found()))
    return back()


@blueprint.get("/studies/<study_id>/gallery")
def gallery(study_id: str) -> ResponseReturnValue:
    study = load(Study, study_id)
    standings = ((subject, standing_of(subject)) for subject in subjects_of(study))
    maps = [(subject, standing) for subject, standing in standings if standing.model_id]
    return render_template("workflows/gallery.html", study=study, maps=maps, palette=palette(study))


@blueprint.get("/models/<model_id>/thumbnail.png")
def thumbnail(model_id: str) -> ResponseReturnValue:
    return Response(MapPicture(load(Model, model_id)).thumbnail(), mimetype="image/png")


@blueprint.get("/models/<model_id>/names.json")
def map_names(model_id: str) -> ResponseReturnValue:
    """Where the labels' names go, given their sizes in cells and how the map is panned."""
    picture, asked = MapPicture(load(Model, model_id)), request.args
    top, left = (asked.get(side, 0, type=int) % len(picture.grid) for side in ("top", "left"))
    widths, height = asked.getlist("width", type=float), asked.get("height", 1.0, type=float)
    if len(widths) != len(picture.model.labels):
        widths = [5.0] * len(picture.model.labels)
    return [asdict(region) for region in named_regions(picture.grid, (top, left), widths, height)]
