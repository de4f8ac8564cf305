"""What the browser's uploader talks to."""

from dataclasses import asdict

from flask import Blueprint, request, url_for
from flask.typing import ResponseReturnValue

from webapp.pages import valid
from webapp.recordings import naming, uploads
from webapp.recordings.forms import ShowsForm, UploadForm
from webapp.recordings.models import Upload
from webapp.recordings.naming import tidy_visit
from webapp.recordings.service import hurry_reading
from webapp.studies.access import load
from webapp.studies.labels import palette
from webapp.subjects.models import Subject

blueprint = Blueprint("uploads", __name__)


@blueprint.post("/subjects/<subject_id>/guesses")
def guesses(subject_id: str) -> ResponseReturnValue:
    labels = palette(load(Subject, subject_id).study)
    return [asdict(naming.guess(name, labels)) for name in request.form.getlist("name")]


@blueprint.post("/subjects/<subject_id>/uploads")
def begin(subject_id: str) -> ResponseReturnValue:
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
def finish(upload_id: str) -> ResponseReturnValue:
    upload = load(Upload, upload_id)
    shows = None if request.form.get("purpose") == "analysis" else valid(ShowsForm()).shows
    recording, is_new = uploads.finish(upload, shows, tidy_visit(request.form.get("visit")))
    if request.form.get("take"):
        hurry_reading(recording)
    return {
        "id": recording.id,
        "name": recording.name,
        "new": is_new,
        "page": url_for("analyses.show", recording_id=recording.id),
        "check": url_for("webcam.check", recording_id=recording.id),
        "remove": url_for("recordings.remove", recording_id=recording.id),
    }
