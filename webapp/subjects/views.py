from flask import Blueprint, redirect, render_template, url_for
from flask.typing import ResponseReturnValue

from webapp.accounts.guard import me
from webapp.pages import errors_on
from webapp.studies.service import study_named
from webapp.subjects import service
from webapp.subjects.forms import SubjectForm

blueprint = Blueprint("subjects", __name__)


@blueprint.route("/subjects/new", methods=["GET", "POST"])
def new() -> ResponseReturnValue:
    form = SubjectForm()
    if form.validate_on_submit():
        with errors_on(form.code):
            subject = service.add_subject(study_named(None, me()), form.code.data)
            return redirect(url_for("recordings.index", subject_id=subject.id))
    return render_template("subjects/new.html", form=form)
