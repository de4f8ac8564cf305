import math
import threading
from collections.abc import Sequence
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np
from flask import Blueprint, request
from flask.typing import ResponseReturnValue
from numpy.typing import NDArray

from engine.errors import InputError
from engine.video.ticks import RATE
from femap.columns import Column, csv_pieces
from femap.labels import BASIC_COLOURS
from femap.measures import (
    EXPRESSION,
    GROUPS,
    MEASURE_TRACKS,
    MEASURES,
    Measurements,
    Overview,
    measure_values,
    overlay,
    overview,
)
from webapp.database import db
from webapp.measures import service
from webapp.pages import back, download
from webapp.recordings.models import Recording
from webapp.recordings.service import name_of
from webapp.studies.access import load, not_found

blueprint = Blueprint("measures", __name__)

OVERLAY_TICKS = 10 * RATE  # as in overlay.js

_measuring = threading.Lock()  # a page asks for all its tracks at once


class _Measured(NamedTuple):
    measurements: Measurements
    values: dict[str, NDArray[Any]]
    overview: Overview


def _measured(recording: Recording) -> _Measured:
    with _measuring:
        return _at_revision(db.engine, recording.id, recording.subject.revision)


@lru_cache(maxsize=4)  # an hour takes 14 MB
def _at_revision(database: object, recording_id: str, revision: int) -> _Measured:
    """Threads share the value, so it must never be altered."""
    recording = db.session.get_one(Recording, recording_id)
    found = recording.measurements()
    against = service.cached_rest_for(recording.subject), recording.mirrored
    return _Measured(found, measure_values(found, *against), overview(found, *against))


@blueprint.app_template_filter()
def shown_decimals(column: Column) -> int:
    """About a hundredth of its span."""
    low, high = column.span
    return 0 if column.type == "integer" else max(0, 2 - round(math.log10(high - low)))


@blueprint.app_template_filter()
def by_group(tracks: Sequence[Column]) -> dict[str, list[Column]]:
    return {group: [track for track in tracks if track.group == group] for group in GROUPS}


@blueprint.app_template_global()
def overview_of(recording: Recording) -> Overview:
    return _measured(recording).overview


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
    """One measure for each tick, with null where there is none. Labels come with their colours."""
    recording = _load_measured(recording_id)
    tracks = {column.name: column for column in (*MEASURE_TRACKS, EXPRESSION)}
    column = tracks.get(request.args.get("name", "")) or not_found()
    found, measures, _ = _measured(recording)
    shown = measures[column.name]
    values = np.full(max(recording.ticks, found.ticks.max(initial=0) + 1), None, object)
    values[found.ticks] = shown if column is EXPRESSION else shown.round(column.decimals)
    listed = [x if x == x else None for x in values.tolist()]  # only NaN differs from itself
    colours = {"colours": BASIC_COLOURS} if column is EXPRESSION else {}
    return {"values": listed, **colours}


@blueprint.get("/recordings/<recording_id>/overlay.json")
def outlines(recording_id: str) -> ResponseReturnValue:
    """The mesh and gaze of a few seconds, by tick."""
    recording = _load_measured(recording_id)
    start = request.args.get("part", 0, type=int) * OVERLAY_TICKS
    found = _measured(recording).measurements
    return {
        str(tick): lines
        for faces in recording.current_faces().batches(start, start + OVERLAY_TICKS)
        for tick, lines in overlay(faces, found).items()
    }


@blueprint.post("/recordings/<recording_id>/mirrored")
def mirrored(recording_id: str) -> ResponseReturnValue:
    service.set_mirrored(load(Recording, recording_id), "mirrored" in request.form)
    return back()
