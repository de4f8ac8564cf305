"""A subject's calibration page, and each recording's pictures and corrections."""

from collections.abc import Callable, Mapping

from flask import Blueprint, render_template, request, send_file
from flask.typing import ResponseReturnValue

from femap.labels import CalibrationLabel
from femap.names import name_key, tidy_visit
from webapp.jobs.kinds import Kind
from webapp.jobs.service import latest_jobs
from webapp.pages import back, jpeg, merged
from webapp.recordings import service
from webapp.recordings.models import Recording
from webapp.recordings.people import pick_people
from webapp.recordings.quality import quality_reports
from webapp.recordings.times import clock
from webapp.steps import advance
from webapp.studies.access import load, not_found
from webapp.studies.service import palette
from webapp.subjects.models import Subject
from webapp.subjects.service import begin_change

blueprint = Blueprint("recordings", __name__)
blueprint.add_app_template_filter(clock)
blueprint.add_app_template_global(quality_reports)


@blueprint.get("/subjects/<subject_id>")
def index(subject_id: str) -> ResponseReturnValue:
    subject = load(Subject, subject_id)
    return render_template(
        "recordings/index.html",
        subject=subject,
        recordings=[r for r in service.recordings_of(subject) if r.segments],
        jobs=latest_jobs(subject.id, Kind.READ),
        palette=palette(subject.study),
    )


@blueprint.post("/recordings/<recording_id>/shows")
def describe(recording_id: str) -> ResponseReturnValue:
    recording = load(Recording, recording_id)
    begin_change(recording.subject_id)
    whole = recording.whole_segment
    stored = {"expression": whole and whole.expression, "pattern": whole and whole.pattern}
    values = _merged(
        stored, "expression", lambda text: CalibrationLabel.parse(text, None).expression
    )
    service.describe(recording, CalibrationLabel.parse(values["expression"], values["pattern"]))
    advance(recording.subject)
    return back()


@blueprint.post("/recordings/<recording_id>/visit")
def visit(recording_id: str) -> ResponseReturnValue:
    recording = load(Recording, recording_id)
    begin_change(recording.subject_id)
    values = _merged({"visit": recording.visit}, "visit", tidy_visit)
    service.set_visit(recording, tidy_visit(values["visit"]))
    return back()


def _merged(
    stored: Mapping[str, object], field: str, tidy: Callable[[str], str | None]
) -> dict[str, str]:
    """Call `merged`, but treat another spelling of the stored `field` as no conflict.

    The field is stored in the study's spelling, so a form sent twice would otherwise conflict with
    itself.
    """
    form, current = request.form.to_dict(), str(stored[field] or "")
    is_stale = form.get(f"was_{field}", current) != current
    if is_stale and name_key(tidy(form.get(field, ""))) == name_key(current):
        form[field] = current
    return merged(form, stored)


@blueprint.get("/recordings/<recording_id>/faces/<int:tick>.jpg")
def face(recording_id: str, tick: int) -> ResponseReturnValue:
    recording = load(Recording, recording_id)
    portrait = recording.portrait(tick)
    return jpeg(portrait) if portrait else not_found()


@blueprint.get("/recordings/<recording_id>/preview.mp4")
def preview(recording_id: str) -> ResponseReturnValue:
    path = load(Recording, recording_id).preview
    return send_file(path, mimetype="video/mp4") if path.exists() else not_found()


@blueprint.get("/recordings/<recording_id>/people/<int:number>.jpg")
def person(recording_id: str, number: int) -> ResponseReturnValue:
    recording = load(Recording, recording_id)
    portrait = recording.stored_faces.person(number)
    return jpeg(portrait) if portrait else not_found()


@blueprint.post("/recordings/<recording_id>/follow")
def follow(recording_id: str) -> ResponseReturnValue:
    numbers = request.form.getlist("face", type=int)
    pick_people(load(Recording, recording_id), numbers, request.form.get("listing"))
    return back()


@blueprint.post("/recordings/<recording_id>/confirm")
def confirm(recording_id: str) -> ResponseReturnValue:
    service.set_confirmed(recording := load(Recording, recording_id), "undo" not in request.form)
    advance(recording.subject)
    return back()
