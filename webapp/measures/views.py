import math

import numpy as np
from flask import Blueprint, request
from flask.typing import ResponseReturnValue

from engine.errors import InputError
from engine.video.frames import RATE
from femap.columns import Column, csv_pieces
from femap.measures import MEASURE_TRACKS, MEASURES, Overview, measure_values, overlay, overview
from webapp.measures import service
from webapp.pages import back, download
from webapp.recordings.models import Recording
from webapp.recordings.service import name_of
from webapp.studies.access import load, not_found

blueprint = Blueprint("measures", __name__)

OVERLAY_TICKS = 10 * RATE  # as in overlay.js


@blueprint.app_template_filter()
def shown_decimals(column: Column) -> int:
    """About a hundredth of its span."""
    low, high = column.span
    return 0 if column.type == "integer" else max(0, 2 - round(math.log10(high - low)))


@blueprint.app_template_global()
def overview_of(recording: Recording) -> Overview:
    rest = service.cached_rest_for(recording.subject)
    return overview(recording.measurements(), rest, recording.mirrored)


@blueprint.app_template_global()
def has_own_rest(recording: Recording) -> bool:
    return service.cached_rest_for(recording.subject) is not None


def _load_measured(recording_id: str) -> Recording:
    recording = load(Recording, recording_id)
    if not recording.is_measured or service.awaited_rest(recording.subject):
        raise InputError("It is yet to be measured. Its page shows how far that is.")
    return recording


@blueprint.get("/recordings/<recording_id>/measures.csv")
def table(recording_id: str) -> ResponseReturnValue:
    recording = _load_measured(recording_id)
    name, rest = name_of(recording), service.cached_rest_for(recording.subject)
    pieces = csv_pieces(MEASURES, service.table_parts(recording, name, rest))
    return download(pieces, f"{recording.subject.code}-{name}-measures.csv")


@blueprint.get("/recordings/<recording_id>/track.json")
def track(recording_id: str) -> ResponseReturnValue:
    """One measure for each tick, with null where there is none."""
    recording = _load_measured(recording_id)
    column = (
        next((c for c in MEASURE_TRACKS if c.name == request.args.get("name")), None) or not_found()
    )
    found, rest = recording.measurements(), service.cached_rest_for(recording.subject)
    values = np.full(max(recording.ticks, found.ticks.max(initial=0) + 1), np.nan)
    values[found.ticks] = measure_values(found, rest, recording.mirrored)[column.name]
    rounded = values.round(column.decimals).tolist()
    return {"values": [None if math.isnan(x) else x for x in rounded]}


@blueprint.get("/recordings/<recording_id>/overlay.json")
def outlines(recording_id: str) -> ResponseReturnValue:
    """The mesh and gaze of a few seconds, by tick."""
    recording = _load_measured(recording_id)
    start = request.args.get("part", 0, type=int) * OVERLAY_TICKS
    found = recording.measurements()
    return {
        str(tick): lines
        for faces in recording.current_faces().batches(start, start + OVERLAY_TICKS)
        for tick, lines in overlay(faces, found).items()
    }


@blueprint.post("/recordings/<recording_id>/mirrored")
def mirrored(recording_id: str) -> ResponseReturnValue:
    service.set_mirrored(load(Recording, recording_id), "mirrored" in request.form)
    return back()
