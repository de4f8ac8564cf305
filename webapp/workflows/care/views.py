from flask import Blueprint, flash, redirect, request, url_for
from flask.typing import ResponseReturnValue

from engine.errors import InputError
from webapp.names import name_key
from webapp.studies.access import load
from webapp.studies.models import Role
from webapp.subjects.models import Subject
from webapp.workflows.care.erasure import erase

blueprint = Blueprint("erasure", __name__)


@blueprint.post("/subjects/<subject_id>/erase")
def erase_subject(subject_id: str) -> ResponseReturnValue:
    subject = load(Subject, subject_id, Role.OWNER)
    study_id = subject.study_id
    if name_key(request.form.get("code")) != subject.code_key:
        raise InputError("That is not this subject's code. Nothing was erased.")
    erase(subject)
    flash("The subject has been erased.", "success")
    return redirect(url_for("overview.study", study_id=study_id), 303)
