"""The disk usage page, erasure and removal, and the handler for damaged faces."""

from collections.abc import Iterator
from contextlib import contextmanager

from flask import Blueprint, current_app, flash, g, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue

from engine.errors import InputError
from femap.face_store import DamagedFaces
from femap.names import name_key
from webapp import storage
from webapp.accounts.guard import current_account
from webapp.database import db
from webapp.maintenance import erasure
from webapp.maintenance.freeing import DiskReport, costs_of, free
from webapp.maintenance.leftovers import TracesRemain
from webapp.maintenance.removal import remove_recording, what_goes_with
from webapp.maintenance.repair import request_repair
from webapp.messages import file_size
from webapp.pages import wants_json
from webapp.recordings.models import Recording
from webapp.recordings.service import sharing_videos, some_of
from webapp.studies.access import load
from webapp.studies.models import Role, Study
from webapp.studies.service import studies_edited_by
from webapp.subjects.models import Subject

blueprint = Blueprint("maintenance", __name__)
blueprint.add_app_template_global(what_goes_with)
blueprint.add_app_template_filter(file_size)


@blueprint.app_template_global()
def also_stored_for(subject: Subject, checksum: str | None = None) -> list[str]:
    """Return who else in the user's studies has this video, or any of the subject's, by code."""
    if "edited_studies" not in g:
        g.edited_studies = studies_edited_by(current_account())
    return sharing_videos(subject, g.edited_studies, checksum)


@blueprint.get("/studies/<study_id>/disk")
def disk(study_id: str) -> ResponseReturnValue:
    report = DiskReport.of(study := load(Study, study_id))
    return render_template(
        "maintenance/disk.html",
        study=study,
        report=report,
        costs=costs_of(report.items),
        free_bytes=storage.free_bytes(),
    )


@blueprint.post("/studies/<study_id>/disk/free")
def free_disk(study_id: str) -> ResponseReturnValue:
    report = DiskReport.of(load(Study, study_id, Role.OWNER))
    if request.form.get("shown") == report.digest:
        flash(free(report.chosen("keep_previews" in request.form)), "success")
    else:
        flash("The list has changed since you saw it, so nothing was freed.", "danger")
    return redirect(url_for(".disk", study_id=study_id), 303)


@blueprint.post("/subjects/<subject_id>/erase")
def erase_subject(subject_id: str) -> ResponseReturnValue:
    subject = load(Subject, subject_id, Role.OWNER)
    study_id = subject.study_id
    if name_key(request.form.get("code")) != subject.code_key:
        raise InputError("That is not this subject's code. Nothing was erased.")
    said = "The subject has been erased."
    if others := also_stored_for(subject):
        said += f" Video of theirs is still stored for {some_of(others)}. Remove it there too."
    with _announcing(said):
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
    """Flash an erasure's outcome, since an error cannot return to a page that was erased too."""
    try:
        yield
    except TracesRemain as error:
        flash(str(error), "danger")
    else:
        flash(success, "success")


@blueprint.post("/recordings/<recording_id>/remove")
def remove(recording_id: str) -> ResponseReturnValue:
    recording = load(Recording, recording_id)
    subject_id, name = recording.subject_id, recording.name
    is_calibration = recording.whole_segment and not recording.is_unposed_calibration
    page = "recordings.index" if is_calibration else "analyses.index"
    remove_recording(recording)
    if wants_json():
        return {"removed": name}
    flash(f"“{name}” was removed.", "success")
    return redirect(url_for(page, subject_id=subject_id), 303)


@blueprint.app_errorhandler(DamagedFaces)
def _repair(damage: DamagedFaces) -> ResponseReturnValue:
    db.session.rollback()
    try:
        refusal = InputError(request_repair(damage.folder))
        db.session.commit()
    except InputError as gone:
        refusal = gone
    return current_app.handle_user_exception(refusal)
