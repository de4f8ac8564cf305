from collections.abc import Iterator
from contextlib import contextmanager

from flask import Blueprint, flash, redirect, request, url_for
from flask.typing import ResponseReturnValue

from engine.errors import InputError
from webapp.names import name_key
from webapp.studies.access import load
from webapp.studies.models import Role, Study
from webapp.subjects.leftovers import TracesRemain
from webapp.subjects.models import Subject
from webapp.workflows.care import erasure

blueprint = Blueprint("erasure", __name__)


@blueprint.post("/subjects/<subject_id>/erase")
def erase_subject(subject_id: str) -> ResponseReturnValue:
    subject = load(Subject, subject_id, Role.OWNER)
    study_id = subject.study_id
    if name_key(request.form.get("code")) != subject.code_key:
        raise InputError("That is not this subject's code. Nothing was erased.")
    with _announcing("The subject has been erased."):
        erasure.erase(subject)
    return redirect(url_for("overview.study", study_id=study_id), 303)


@blueprint.post("/studies/<study_id>/erase")
def erase_study(study_id: str) -> ResponseReturnValue:
    study = load(Study, study_id, Role.OWNER)
    if name_key(request.form.get("name")) != name_key(study.name):
        raise InputError("That is not this study's name. Nothing was erased.")
    with _announcing("The study has been deleted, with everything in it."):
        erasure.erase_study(study)
    return redirect(url_for("overview.studies"), 303)


@contextmanager
def _announcing(success: str) -> Iterator[None]:
    """Even after a late failure, the page that sent the form is gone."""
    try:
        yield
    except TracesRemain as error:
        flash(str(error), "danger")
    else:
        flash(success, "success")
