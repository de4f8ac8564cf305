"""The page where an editor manages a study's labels."""

from flask import Blueprint, flash, render_template, request
from flask.typing import ResponseReturnValue

from engine.errors import InputError
from webapp.pages import back
from webapp.relabelling import service
from webapp.studies.access import load
from webapp.studies.models import OwnLabel, Study
from webapp.studies.service import palette

blueprint = Blueprint("labels", __name__)


@blueprint.get("/studies/<study_id>/labels")
def index(study_id: str) -> ResponseReturnValue:
    study = load(Study, study_id)
    return render_template(
        "studies/labels.html",
        study=study,
        palette=palette(study),
        own=[label for label in study.own_labels if not label.retired],
        uses=service.uses_of_labels(study),
    )


def _load_as_shown(own_label_id: str) -> OwnLabel:
    label = load(OwnLabel, own_label_id)
    if (shown := request.form.get("was_name", label.name)) != label.name:
        raise InputError(
            f"Someone has renamed “{shown}” to “{label.name}”, so nothing was changed."
        )
    return label


@blueprint.post("/labels/<own_label_id>/name")
def rename(own_label_id: str) -> ResponseReturnValue:
    name = service.rename_label(_load_as_shown(own_label_id), request.form.get("name", ""))
    flash(f"It is now called “{name}” throughout the study.", "success")
    return back()


@blueprint.post("/labels/<own_label_id>/merge")
def merge(own_label_id: str) -> ResponseReturnValue:
    label, into = _load_as_shown(own_label_id), request.form.get("into", "")
    service.merge_label(label, into)
    flash(
        f"“{label.name}” is now “{into}”. Train again where a model knew both. "
        "Kappa still counts them apart, as the raters did.",
        "success",
    )
    return back()


@blueprint.post("/labels/<own_label_id>/forget")
def forget(own_label_id: str) -> ResponseReturnValue:
    service.forget_earlier_name(load(OwnLabel, own_label_id))
    return back()


@blueprint.post("/labels/<own_label_id>/remove")
def remove(own_label_id: str) -> ResponseReturnValue:
    label = _load_as_shown(own_label_id)
    service.remove_label(label)
    flash(f"“{label.name}” was removed.", "success")
    return back()
