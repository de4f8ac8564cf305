"""Teaching a model from a stretch that it did not know or got wrong."""

from flask import Blueprint, flash, redirect, url_for
from flask.typing import ResponseReturnValue

from webapp.analyses.forms import StretchForm
from webapp.database import db
from webapp.labelling.service import current_tree, has_manual_work, request_categories
from webapp.pages import back, valid
from webapp.recordings.models import Recording, Segment
from webapp.recordings.segments import add_stretch, remove_segment
from webapp.recordings.times import parse_stretch
from webapp.studies.access import load
from webapp.workflows.unattended import request_model
from webapp.workflows.withdrawal import what_goes_with

blueprint = Blueprint("teaching", __name__)
blueprint.add_app_template_global(what_goes_with)


@blueprint.post("/recordings/<recording_id>/teach")
def teach(recording_id: str) -> ResponseReturnValue:
    recording, form = load(Recording, recording_id), valid(StretchForm())
    start, end = parse_stretch(recording, form.start.data, form.end.data)
    add_stretch(recording, start, end, form.name.data)
    subject = recording.subject
    if (tree := current_tree(subject)) and has_manual_work(tree):
        # Only a person can say whether their own labels and exclusions fit the new frames.
        request_categories(subject, tree.preset, tree.seed)
        flash(
            "Added to calibration. Your edits carry over: check the new frames, then train.",
            "success",
        )
        return redirect(url_for("labelling.index", subject_id=subject.id), 303)
    request_model(subject, accept=True)
    flash("Added to calibration. This page will show the new model's answers.", "success")
    return back()


@blueprint.post("/segments/<segment_id>/remove")
def forget(segment_id: str) -> ResponseReturnValue:
    remove_segment(load(Segment, segment_id))
    db.session.commit()
    return back()
