"""The pages that add a subject and edit their details."""

from flask import Blueprint, flash, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue
from flask_wtf import FlaskForm
from wtforms import StringField
from wtforms.validators import InputRequired, Length

from femap.names import MAX_CODE_LENGTH
from webapp.accounts.guard import current_account
from webapp.pages import back, errors_on
from webapp.studies.access import load
from webapp.studies.models import Study
from webapp.studies.service import own_study
from webapp.subjects import service
from webapp.subjects.details import edit_details
from webapp.subjects.models import Subject

blueprint = Blueprint("subjects", __name__)


class SubjectForm(FlaskForm):
    code = StringField(
        "Subject's code",
        [InputRequired(), Length(max=MAX_CODE_LENGTH)],
        description="A code such as p01, rather than the person's name.",
        render_kw={"autofocus": True, "autocomplete": "off"},
    )


@blueprint.route("/subjects/new", methods=["GET", "POST"])
@blueprint.route("/studies/<study_id>/subjects/new", methods=["GET", "POST"])
def new(study_id: str | None = None) -> ResponseReturnValue:
    study, form = load(Study, study_id) if study_id else None, SubjectForm()
    if form.validate_on_submit():
        with errors_on(form.code):
            subject = service.add_subject(study or own_study(current_account()), form.code.data)
            return redirect(url_for("recordings.index", subject_id=subject.id))
    return render_template("subjects/new.html", form=form)


@blueprint.get("/subjects/<subject_id>/details")
def details(subject_id: str) -> ResponseReturnValue:
    subject = load(Subject, subject_id)
    groups = {other.group for other in service.subjects_of(subject.study) if other.group}
    return render_template("subjects/details.html", subject=subject, groups=sorted(groups))


@blueprint.post("/subjects/<subject_id>/details")
def save_details(subject_id: str) -> ResponseReturnValue:
    edit_details(load(Subject, subject_id), request.form)
    flash("Saved.", "success")
    return back()
