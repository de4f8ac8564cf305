"""Guided recording: the page that prompts the person, and the check of each take."""

from dataclasses import asdict

from flask import Blueprint, render_template
from flask.typing import ResponseReturnValue

from engine.labels import BASIC_LABELS, NEUTRAL
from webapp.jobs.service import latest_job
from webapp.recordings.models import Recording
from webapp.recordings.quality import quality_reports
from webapp.studies.access import load
from webapp.subjects.models import Subject

blueprint = Blueprint("webcam", __name__)


@blueprint.get("/subjects/<subject_id>/record")
def record(subject_id: str) -> ResponseReturnValue:
    expressions = [label for label in BASIC_LABELS if label != NEUTRAL]
    subject = load(Subject, subject_id)
    return render_template("recordings/record.html", subject=subject, expressions=expressions)


@blueprint.get("/recordings/<recording_id>/check.json")
def check(recording_id: str) -> ResponseReturnValue:
    """`findings` is null until the take has been read."""
    recording = load(Recording, recording_id)
    job = latest_job("read", recording.subject_id, recording.id)
    if job and job.has_stopped:
        return {"findings": [{"topic": "Reading", "text": job.message, "ok": False}]}
    report = quality_reports([recording]).get(recording.id)
    return {"findings": report and [asdict(finding) for finding in report]}
