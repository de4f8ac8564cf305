"""The pages that look across subjects."""

from flask import Blueprint, redirect, render_template, url_for
from flask.typing import ResponseReturnValue

from webapp.accounts.guard import me
from webapp.studies.service import studies_of, study_named
from webapp.subjects.service import subjects_of
from webapp.workflows.demo import start_demo
from webapp.workflows.stage import stage_of

blueprint = Blueprint("overview", __name__)
blueprint.add_app_template_global(stage_of)


@blueprint.get("/")
def home() -> ResponseReturnValue:
    studies = [(study, subjects_of(study)) for study in studies_of(me())]
    return render_template("workflows/home.html", studies=[s for s in studies if s[1]])


@blueprint.post("/demo")
def demo() -> ResponseReturnValue:
    subject = start_demo(study_named(None, me()))
    return redirect(url_for("recordings.index", subject_id=subject.id), 303)
