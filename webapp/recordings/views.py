from dataclasses import asdict

from flask import Blueprint, flash, redirect, render_template, request, send_file, url_for
from flask.typing import ResponseReturnValue

from webapp.jobs.service import latest_jobs
from webapp.pages import back, jpeg, valid
from webapp.recordings import face_store, naming, service, uploads
from webapp.recordings.forms import ShowsForm, UploadForm
from webapp.recordings.models import Recording, Upload
from webapp.recordings.times import clock
from webapp.studies.access import load, not_found
from webapp.studies.labels import palette
from webapp.subjects.models import Subject

blueprint = Blueprint("recordings", __name__)
blueprint.add_app_template_filter(clock)

POINTS_AT_ONCE = 600  # ticks


@blueprint.get("/subjects/<subject_id>")
def index(subject_id: str) -> ResponseReturnValue:
    subject = load(Subject, subject_id)
    return render_template(
        "recordings/index.html",
        subject=subject,
        recordings=[r for r in service.recordings_of(subject) if r.segments],
        jobs=latest_jobs(subject.id, "read"),
        palette=palette(subject.study),
    )


@blueprint.post("/subjects/<subject_id>/guesses")
def guesses(subject_id: str) -> ResponseReturnValue:
    labels = palette(load(Subject, subject_id).study)
    return [asdict(naming.guess(name, labels)) for name in request.form.getlist("name")]


@blueprint.post("/subjects/<subject_id>/uploads")
def begin_upload(subject_id: str) -> ResponseReturnValue:
    subject, form = load(Subject, subject_id), valid(UploadForm())
    upload = uploads.begin(subject, form.name.data, form.size.data, form.stamp.data)
    return {
        "url": url_for(".receive_chunk", upload_id=upload.id),
        "received": uploads.received(upload),
        "chunk": uploads.CHUNK_BYTES,
    }


@blueprint.put("/uploads/<upload_id>")
def receive_chunk(upload_id: str) -> ResponseReturnValue:
    upload, offset = load(Upload, upload_id), request.args.get("offset", -1, type=int)
    uploads.receive(upload, offset, request.stream, request.content_length or 0)
    return {"received": uploads.received(upload)}


@blueprint.post("/uploads/<upload_id>")
def finish_upload(upload_id: str) -> ResponseReturnValue:
    upload = load(Upload, upload_id)
    shows = None if request.form.get("purpose") == "analysis" else valid(ShowsForm()).shows
    recording, is_new = uploads.finish(upload, shows)
    return {"id": recording.id, "name": recording.name, "new": is_new}


@blueprint.post("/recordings/<recording_id>/shows")
def describe(recording_id: str) -> ResponseReturnValue:
    service.describe(load(Recording, recording_id), valid(ShowsForm()).shows)
    return back()


@blueprint.post("/recordings/<recording_id>/remove")
def remove(recording_id: str) -> ResponseReturnValue:
    recording = load(Recording, recording_id)
    subject_id, name = recording.subject_id, recording.name
    page = ".index" if recording.whole_segment else "analyses.index"
    service.remove_recording(recording)
    flash(f"“{name}” was removed.", "success")
    return redirect(url_for(page, subject_id=subject_id), 303)


@blueprint.get("/recordings/<recording_id>/faces/<int:tick>.jpg")
def face(recording_id: str, tick: int) -> ResponseReturnValue:
    recording = load(Recording, recording_id)
    portrait = recording.reading and face_store.portrait(recording.faces_folder, tick)
    return jpeg(portrait) if portrait else not_found()


@blueprint.get("/recordings/<recording_id>/preview.mp4")
def preview(recording_id: str) -> ResponseReturnValue:
    path = load(Recording, recording_id).preview
    return send_file(path, mimetype="video/mp4") if path.exists() else not_found()


@blueprint.get("/recordings/<recording_id>/points.json")
def points(recording_id: str) -> ResponseReturnValue:
    """The tracked points of one minute, by tick, as shares of the picture's width and height."""
    recording = load(Recording, recording_id)
    start = request.args.get("minute", 0, type=int) * POINTS_AT_ONCE
    if recording.reading is None:
        not_found()
    return {
        str(tick): places
        for faces in face_store.batches(recording.faces_folder, start, start + POINTS_AT_ONCE)
        for tick, places in zip(
            faces.ticks, faces.frame_points.astype(float).round(4).tolist(), strict=True
        )
    }
