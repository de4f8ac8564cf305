"""The page that compares a retrained model with the results that it would replace."""

from flask import Blueprint, flash, render_template, request
from flask.typing import ResponseReturnValue

from webapp.pages import back
from webapp.retraining.service import comparison_of, decide
from webapp.steps import advance
from webapp.studies.access import load
from webapp.studies.service import palette
from webapp.subjects.models import Subject
from webapp.subjects.service import until_changed
from webapp.training.models import StoredModel
from webapp.training.service import trained_model

blueprint = Blueprint("retraining", __name__)
blueprint.add_app_template_global(until_changed(comparison_of), "model_comparison")


@blueprint.get("/subjects/<subject_id>/comparison")
def index(subject_id: str) -> ResponseReturnValue:
    subject = load(Subject, subject_id)
    return render_template("retraining/index.html", subject=subject, palette=palette(subject.study))


@blueprint.post("/models/<model_id>/<any(use, decline):choice>")
def choose(model_id: str, choice: str) -> ResponseReturnValue:
    model = load(StoredModel, model_id)
    decide(model, choice == "use", request.form.get("shown", ""))
    advance(model.subject)
    number = trained_model(model.subject).number
    flash(
        f"The results come from model {number}. You can change that on the FEMap page.", "success"
    )
    return back()
