"""Guided recording: the page that prompts the person, and the check of each take."""

import re
from dataclasses import asdict

from flask import Blueprint, render_template, request
from flask.typing import ResponseReturnValue

from engine.labels import BASIC_LABELS, NEUTRAL
from engine.quality import Finding
from femap.labels import spell
from femap.names import speller
from webapp.jobs.kinds import Kind
from webapp.jobs.service import latest_job
from webapp.recordings.models import Recording
from webapp.recordings.quality import quality_reports
from webapp.studies.access import load
from webapp.studies.service import palette
from webapp.subjects.models import Subject

blueprint = Blueprint("webcam", __name__)

MIN_TAKE_SECONDS = 1.0  # seconds
MIN_SHARE = 0.8  # of a take's planned length; cameras are slow to start


@blueprint.get("/subjects/<subject_id>/record")
def record(subject_id: str) -> ResponseReturnValue:
    expressions = [label for label in BASIC_LABELS if label != NEUTRAL]
    subject = load(Subject, subject_id)
    return render_template("recordings/record.html", subject=subject, expressions=expressions)


@blueprint.post("/subjects/<subject_id>/record/names")
def names(subject_id: str) -> ResponseReturnValue:
    """Return the planned expressions, each once and as the study spells them."""
    as_known = speller(palette(load(Subject, subject_id).study).offered)
    typed = re.split(r"[,;\n]", request.form.get("expressions", ""))
    return {"names": list(dict.fromkeys(as_known(spell(text)) for text in typed if text.strip()))}


@blueprint.get("/recordings/<recording_id>/check.json")
def check(recording_id: str) -> ResponseReturnValue:
    """Return a take's `findings`, null until it has been read, and whether its face is `usable`.

    The argument `seconds` is how long the take was meant to be.
    """
    recording = load(Recording, recording_id)
    job = latest_job(Kind.READ, recording.subject_id, recording.id)
    if job and job.has_stopped:
        return {
            "findings": [{"topic": "Reading", "text": job.message, "ok": False}],
            "usable": False,
        }
    report = quality_reports([recording]).get(recording.id)
    notes = [recording.shortfall, recording.doubt, *recording.file_notes]
    planned = request.args.get("seconds", MIN_TAKE_SECONDS, type=float)
    if not recording.is_still and recording.seconds < MIN_SHARE * planned:
        notes.append(
            f"The camera delivered only {recording.seconds:.1f} s of the take: close other "
            "programs, and keep this page in view."
        )
    concerns = [Finding("Recording", note, ok=False) for note in notes if note]
    return {
        "findings": report and [asdict(finding) for finding in concerns + report],
        "usable": bool(recording.usable_faces),
    }
