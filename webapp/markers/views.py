"""The pages and forms that import, place and remove markers, and set offsets."""

from typing import Any

from flask import Blueprint, flash, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue

from engine.errors import InputError
from femap.events import (
    ROLES,
    TIMES,
    Choice,
    EventStatus,
    Placement,
    RowReader,
    TimeBase,
    open_sheet,
)
from femap.names import shown_name
from femap.times import UNITS
from webapp.accounts.guard import current_account
from webapp.analyses.models import SpanKind
from webapp.analyses.spans import parse_mark
from webapp.analyses.views import StretchForm, flash_outcome, warn_of_clipping
from webapp.markers import service
from webapp.markers.checking import reach_of, read_tables
from webapp.markers.models import Marker, MarkerTable
from webapp.markers.offsets import offset_of, seconds_text, take_typed_offset
from webapp.markers.placement import StudyMarkers, tables_of
from webapp.messages import counted
from webapp.pages import back, valid
from webapp.recordings.models import Recording
from webapp.studies.access import load, not_found
from webapp.studies.models import Study

blueprint = Blueprint("markers", __name__)
blueprint.add_app_template_global(offset_of)
blueprint.add_app_template_global(reach_of)
blueprint.add_app_template_global(tables_of, "marker_tables_of")
blueprint.add_app_template_global(service.tables_imported_on)
blueprint.add_app_template_filter(seconds_text)
blueprint.record_once(lambda state: state.app.jinja_env.globals.update(EventStatus=EventStatus))

_WHOM = ("subject", "visit", "recording")


@blueprint.app_template_global()
def placements_on(recording: Recording) -> list[Placement]:
    return StudyMarkers(recording.study).on(recording.id)


@blueprint.app_template_global()
def first_onsets(placements: list[Placement]) -> dict[str, float]:
    """Return when each stimulus first comes on a log's clock. `placements` are in order of time."""
    onsets: dict[str, float] = {}
    for event, _, status, _ in placements:
        if event.scope.clock == TimeBase.LOG and status not in (
            EventStatus.OMITTED,
            EventStatus.UNCLEAR,
        ):
            onsets.setdefault(event.stimulus, event.onset)
    return onsets


def _files() -> list[tuple[str, bytes]]:
    files = [
        (shown_name(f.filename), f.read()) for f in request.files.getlist("table") if f.filename
    ]
    if not files:
        raise InputError("Choose the table's file.")
    return files


def _choice() -> Choice:
    form = request.form
    by_role: dict[str, Any] = {role: form.getlist(role) for role in (*TIMES, "stimulus")}
    given = form.get("unit"), form.getlist("tier"), form.get("clock")
    return Choice.of(form.getlist("column"), *given, **by_role)


def _whom() -> dict[str, str]:
    return {name: request.form.get(name, "").strip() for name in _WHOM}


def _import(study: Study, only: Recording | None = None) -> ResponseReturnValue:
    tables, replaces = read_tables(_files(), _choice()), request.form.get("replaces", "")
    done, *notices = service.add_tables(
        study, tables, _whom(), replaces, current_account().id, only
    )
    flash_outcome(done[:800], *notices)  # flashed messages must fit in a cookie
    return back()


@blueprint.post("/studies/<study_id>/markers/preview")
def preview(study_id: str) -> ResponseReturnValue:
    """Preview an import: the first file's columns to choose from, and what would be stored."""
    study, files = load(Study, study_id), _files()
    shown: dict[str, object] = {"file_name": files[0][0], "files": len(files), "role_at": {}}
    try:
        opening = Choice.of(unit="s", onset=request.form.get("onset"))
        shown["sheet"] = sheet = open_sheet(files[0][1], opening)
        shown["places"] = places = sheet.places(choice := _choice())
        shown["role_at"] = {at: role for role in ROLES for at in places.get(role, ())}
        shown["tiers"] = RowReader(sheet, choice).tiers
        tables, replaces = read_tables(files, choice), request.form.get("replaces", "")
        shown["planned"] = service.TableImport(study, tables, _whom(), replaces)
    except InputError as error:
        shown["problem"] = str(error)
    choices = {"roles": ROLES, "time_roles": TIMES, "units": UNITS}
    return {"html": render_template("markers/preview.html", **shown, **choices)}


@blueprint.post("/studies/<study_id>/markers")
def import_for_study(study_id: str) -> ResponseReturnValue:
    return _import(load(Study, study_id))


@blueprint.post("/recordings/<recording_id>/marker/import")
def import_for_recording(recording_id: str) -> ResponseReturnValue:
    recording = load(Recording, recording_id)
    return _import(recording.study, recording)


@blueprint.get("/marker-tables/<marker_table_id>")
def show(marker_table_id: str) -> ResponseReturnValue:
    table = load(MarkerTable, marker_table_id)
    contents = service.contents_of(table, StudyMarkers(table.study))
    return render_template("markers/show.html", study=table.study, table=table, contents=contents)


@blueprint.post("/marker-tables/<marker_table_id>/remove")
def remove(marker_table_id: str) -> ResponseReturnValue:
    table = load(MarkerTable, marker_table_id)
    results = url_for("results.page", study_id=table.study_id)
    flash(service.remove_table(table), "success")
    return redirect(results, 303)


@blueprint.post("/recordings/<recording_id>/marker")
def place(recording_id: str) -> ResponseReturnValue:
    recording, form = load(Recording, recording_id), valid(StretchForm())
    mark = parse_mark(recording, SpanKind.MARKER, form.name.data, form.start.data, form.end.data)
    service.add_marker(recording, mark, current_account().id)
    warn_of_clipping(recording, form)
    return back()


@blueprint.post("/recordings/<recording_id>/markers/<marker_id>")
def omit(recording_id: str, marker_id: str) -> ResponseReturnValue:
    recording, marker = load(Recording, recording_id), load(Marker, marker_id)
    if marker.study is not recording.study:
        not_found()
    service.set_omitted(marker, recording, request.form.get("omitted") == "yes")
    return back()


@blueprint.post("/recordings/<recording_id>/offset")
def offset(recording_id: str) -> ResponseReturnValue:
    recording, form = load(Recording, recording_id), request.form
    take_typed_offset(recording, form.get("offset", ""), form.get("was_offset"))
    flash(f"The offset is {seconds_text(offset_of(recording))} s.", "success")
    return back()


@blueprint.get("/studies/<study_id>/offsets")
def offsets(study_id: str) -> ResponseReturnValue:
    markers = StudyMarkers(study := load(Study, study_id))
    listed = [r for r in markers.recordings.values() if r.is_for_trials or markers.scopes_of(r.id)]
    return render_template("markers/offsets.html", study=study, markers=markers, recordings=listed)


@blueprint.post("/studies/<study_id>/offsets")
def set_offsets(study_id: str) -> ResponseReturnValue:
    markers, form, changed = StudyMarkers(load(Study, study_id)), request.form, []
    for id_ in markers.recordings:
        if form.get(f"offset_{id_}", shown := form.get(f"was_{id_}")) != shown:
            changed.append(load(Recording, id_))
    for recording in sorted(changed, key=lambda each: each.subject_id):  # lock in a fixed order
        id_ = recording.id
        try:
            take_typed_offset(recording, form[f"offset_{id_}"], form.get(f"was_{id_}"))
        except InputError as error:
            raise InputError(f"{markers.names[id_]}: {error} No offset was saved.") from error
    flash(f"Saved {counted(len(changed), 'offset')}.", "success")
    return back()
