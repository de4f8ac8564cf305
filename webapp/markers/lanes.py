"""The lanes of a recording's timeline: all its markers and reference episodes."""

from flask import Blueprint
from flask.typing import ResponseReturnValue

from webapp.analyses.models import SpanKind
from webapp.markers.placement import marks_on
from webapp.recordings.models import Recording
from webapp.studies.access import load
from webapp.studies.service import palette

blueprint = Blueprint("lanes", __name__)

TITLES = {SpanKind.REFERENCE: "Reference", SpanKind.MARKER: "Markers"}


@blueprint.get("/recordings/<recording_id>/lanes.json")
def lanes(recording_id: str) -> ResponseReturnValue:
    """Return each lane's spans as [start, end, name] in order of time, with `colours` by name."""
    recording = load(Recording, recording_id)
    marks = marks_on(recording)
    return {
        "lanes": [
            {
                "title": title,
                "spans": [(m.start, m.end, m.name) for of_kind, m in marks if of_kind == kind],
                "colours": palette(recording.study) if kind == SpanKind.REFERENCE else {},
            }
            for kind, title in TITLES.items()
        ]
    }
