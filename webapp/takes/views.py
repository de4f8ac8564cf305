"""The page where a person checks and corrects the takes."""

from flask import Blueprint, flash, render_template, request
from flask.typing import ResponseReturnValue

from engine.errors import InputError
from webapp.labelling.service import current_tree
from webapp.pages import back, flash_problems
from webapp.recordings.models import Recording
from webapp.recordings.times import clipping, clock, fit_stretch, parse_times
from webapp.studies.access import load
from webapp.studies.service import palette
from webapp.subjects.models import Subject
from webapp.takes import service

blueprint = Blueprint("takes", __name__)
blueprint.add_app_template_global(service.takes_of)


@blueprint.get("/subjects/<subject_id>/takes")
def index(subject_id: str) -> ResponseReturnValue:
    subject = load(Subject, subject_id)
    return render_template(
        "takes/index.html",
        subject=subject,
        tree=current_tree(subject),
        listed=service.takes_of(subject),
        palette=palette(subject.study),
    )


@blueprint.post("/recordings/<recording_id>/takes")
def save(recording_id: str) -> ResponseReturnValue:
    """Add a take, or change the one that the form names."""
    recording = load(Recording, recording_id)
    start, end = parse_times(request.form.get("start", ""), request.form.get("end", ""))
    take = fit_stretch(recording, start, end)
    service.replace_take(recording, _named_take(), list(take))
    flash(f"Saved the take from {clock(take[0])} to {clock(take[1])}.", "success")
    if notice := clipping(recording, end):
        flash_problems([notice])
    return back()


@blueprint.post("/recordings/<recording_id>/takes/remove")
def remove(recording_id: str) -> ResponseReturnValue:
    recording, take = load(Recording, recording_id), _named_take()
    if take is None:
        raise InputError("Choose the take to remove.")
    service.replace_take(recording, take, None)
    flash(f"Removed the take from {clock(take[0])} to {clock(take[1])}.", "success")
    return back()


@blueprint.post("/recordings/<recording_id>/takes/reset")
def reset(recording_id: str) -> ResponseReturnValue:
    service.discard_corrections(load(Recording, recording_id), request.form.get("shown", ""))
    return back()


def _named_take() -> list[int] | None:
    """Return the take that the form names by its ticks, since its position may have changed."""
    return request.form.getlist("take", type=int) or None
