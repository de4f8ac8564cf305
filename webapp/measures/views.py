"""A recording's measures for its page: summary, tracks, overlay and downloads."""

import math
import threading
from collections.abc import Sequence
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from flask import Blueprint, flash, request
from flask.typing import ResponseReturnValue
from numpy.typing import NDArray

from engine.errors import InputError
from engine.measures.action_units import UNITS
from engine.video.ticks import RATE
from femap import plotting
from femap.columns import Column, csv_pieces
from femap.healthy import healthy_ranges
from femap.labels import BASIC_COLOURS
from femap.measure_episodes import MEASURE_EPISODES, Moment, episodes, strongest_moments
from femap.measures import (
    EXPRESSION,
    GROUPS,
    MEASURE_TRACKS,
    MEASURES,
    Measurements,
    measure_values,
    overlay,
)
from femap.names import first_few
from femap.recording_summary import LEVELS, RECORDING_SUMMARY, summarize, summary_of
from webapp.database import db
from webapp.measures import service
from webapp.pages import back, download
from webapp.recordings.models import Recording
from webapp.recordings.service import name_of
from webapp.studies.access import load, not_found

blueprint = Blueprint("measures", __name__)

MOMENTS = 12
OVERLAY_TICKS = 10 * RATE  # as in overlay.js

_measuring = threading.Lock()  # a page asks for all its tracks at once


class _Measured(NamedTuple):
    measurements: Measurements
    values: dict[str, NDArray[Any]]
    summary: dict[str, float]
    moments: list[Moment]


def _measured(recording: Recording) -> _Measured:
    with _measuring:
        return _at_revision(db.engine, recording.id, recording.subject.revision)


@lru_cache(maxsize=4)  # an hour takes 14 MB
def _at_revision(database: object, recording_id: str, revision: int) -> _Measured:
    """Compute a recording's measures, cached by its subject's revision.

    Threads share the result, so it must never be altered.
    """
    recording = db.session.get_one(Recording, recording_id)
    found = recording.measurements()
    rest = service.cached_rest_for(recording.subject)
    values = measure_values(found, rest, recording.mirrored)
    rows = service.whole_table(recording, "", rest, values)
    return _Measured(found, values, summary_of(rows), strongest_moments(rows, MOMENTS))


@blueprint.app_template_filter()
def shown_decimals(column: Column) -> int:
    """Return the number of decimals that shows about a hundredth of a column's span."""
    low, high = column.span
    return 0 if column.type == "integer" else max(0, 2 - round(math.log10(high - low)))


@blueprint.app_template_filter("ticks")
def as_ticks(seconds: float) -> int:
    return round(seconds * RATE)


@blueprint.app_template_filter()
def by_group(tracks: Sequence[Column]) -> dict[str, list[Column]]:
    return {group: [track for track in tracks if track.group == group] for group in GROUPS}


@blueprint.app_template_global()
def summary_shown(recording: Recording) -> dict[str, Any]:
    """Return what the page says of a recording's measures, with None for a missing number."""
    *_, summary, moments = _measured(recording)
    return {
        "numbers": {name: None if math.isnan(x) else x for name, x in summary.items()},
        "moments": moments,
        "levels": LEVELS,
        "healthy": healthy_ranges()[
            "symmetry_with_rest" if has_own_rest(recording) else "symmetry"
        ],
        "units": UNITS,
        "colours": BASIC_COLOURS,
    }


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


@blueprint.get("/recordings/<recording_id>/measure-<any(summary, episodes):derived>.csv")
def derived_table(recording_id: str, derived: str) -> ResponseReturnValue:
    name, rows = _named_table(recording_id)
    if derived == "summary":
        pieces = csv_pieces(RECORDING_SUMMARY, [summarize(rows)])
    else:
        pieces = csv_pieces(MEASURE_EPISODES, [episodes(rows)])
    return download(pieces, f"{name}-{derived}.csv")


@blueprint.get("/recordings/<recording_id>/timeline.<any(svg, png):extension>")
def figure(recording_id: str, extension: str) -> ResponseReturnValue:
    name, rows = _named_table(recording_id)
    drawn = plotting.render(*plotting.timeline_drawing(rows), extension)
    return download([drawn], f"{name}-timeline.{extension}")


def _named_table(recording_id: str) -> tuple[str, pd.DataFrame]:
    """Return the start of a download's name, and the recording's measures table."""
    recording = _load_measured(recording_id)
    name, values = name_of(recording), _measured(recording).values
    return f"{recording.subject.code}-{name}", service.whole_table(recording, name, None, values)


@blueprint.get("/recordings/<recording_id>/track.json")
def track(recording_id: str) -> ResponseReturnValue:
    """Return one measure for each tick, or null where it is missing, and any labels' colours."""
    recording = _load_measured(recording_id)
    tracks = {column.name: column for column in (*MEASURE_TRACKS, EXPRESSION)}
    column = tracks.get(request.args.get("name", "")) or not_found()
    found, measures, *_ = _measured(recording)
    shown = measures[column.name]
    values = np.full(max(recording.ticks, found.ticks.max(initial=0) + 1), None, object)
    values[found.ticks] = shown if column is EXPRESSION else shown.round(column.decimals)
    listed = [x if x == x else None for x in values.tolist()]  # only NaN differs from itself
    colours = {"colours": BASIC_COLOURS} if column is EXPRESSION else {}
    return {"values": listed, **colours}


@blueprint.get("/recordings/<recording_id>/overlay.json")
def outlines(recording_id: str) -> ResponseReturnValue:
    """Return the mesh and gaze lines of ten seconds of a recording, by tick."""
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
    if others := service.set_mirrored(load(Recording, recording_id), "mirrored" in request.form):
        flash(f"This also holds for {first_few(others)}, since it is the same file.", "success")
    return back()
