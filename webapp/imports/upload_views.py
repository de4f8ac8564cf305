"""The endpoints that the browser's uploader calls."""

from dataclasses import asdict

from flask import Blueprint, request, url_for
from flask.typing import ResponseReturnValue
from flask_wtf import FlaskForm
from wtforms import IntegerField, StringField
from wtforms.validators import InputRequired, Length, Regexp

from femap.labels import CalibrationLabel
from femap.manifest import Seat
from femap.names import tidy_visit
from femap.times import parse_offset
from webapp.accounts.guard import current_account
from webapp.imports import uploads
from webapp.imports.storing import prioritise_reading
from webapp.markers.offsets import take_listed_offset
from webapp.pages import valid
from webapp.recordings.models import Upload
from webapp.recordings.service import SharedVideo
from webapp.studies.access import load
from webapp.studies.service import palette, studies_edited_by
from webapp.subjects.models import Subject

blueprint = Blueprint("uploads", __name__)


ONE_LINE = Regexp(r"[^\x00]*\Z")


class UploadForm(FlaskForm):
    name = StringField("File name", [InputRequired(), Length(max=255), ONE_LINE])
    size = IntegerField("Size", [InputRequired()])
    stamp = StringField("Last change", [InputRequired(), Length(max=40), ONE_LINE])


class CalibrationLabelForm(FlaskForm):
    expression = StringField("Expression")
    pattern = StringField("Pattern")

    @property
    def label(self) -> CalibrationLabel:
        return CalibrationLabel.parse(self.expression.data, self.pattern.data)


@blueprint.post("/subjects/<subject_id>/guesses")
def guesses(subject_id: str) -> ResponseReturnValue:
    labels = palette(load(Subject, subject_id).study)
    return [asdict(uploads.guess(name, labels)) for name in request.form.getlist("name")]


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
    for_analysis = request.form.get("purpose") == "analysis"
    label = None if for_analysis else valid(CalibrationLabelForm()).label
    visit, folder = tidy_visit(request.form.get("visit")), request.form.get("folder", "")
    offset = parse_offset(request.form["offset"]) if "offset" in request.form else None
    seat = Seat.parse(request.form)
    # If the manifest names a pair or a face, the video is expected to show two subjects.
    may_ask = request.form.get("ask_if_shared") and seat == Seat()
    compare_with = studies_edited_by(current_account()) if may_ask else []
    try:
        recording, is_new = uploads.finish(upload, label, visit, folder, compare_with, seat)
    except SharedVideo as question:
        return {"question": str(question)}
    take_listed_offset(recording, offset)
    if request.form.get("take"):
        prioritise_reading(recording)
    return {
        "id": recording.id,
        "name": recording.name,
        "new": is_new,
        "restored": recording.was_restored,
        "page": url_for("analyses.show", recording_id=recording.id),
        "check": url_for("webcam.check", recording_id=recording.id),
        "remove": url_for("maintenance.remove", recording_id=recording.id),
    }
