from dataclasses import fields

from flask import Blueprint, flash, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue

from engine.errors import InputError
from femap.events.formats import Choice, open_sheet
from femap.events.times import parse_seconds
from femap.names import shown_name
from webapp.accounts.guard import current_account
from webapp.analyses.models import SpanKind
from webapp.analyses.spans import parse_mark
from webapp.analyses.views import StretchForm, flash_outcome, warn_of_clipping
from webapp.markers import service
from webapp.markers.checking import check_tables, read_tables
from webapp.markers.models import Marker, MarkerTable
from webapp.markers.narrowing import Target
from webapp.markers.offsets import offset_of, seconds_text, set_offset
from webapp.markers.placement import Outcome, Placement, placements_on, placer_for
from webapp.markers.reports import tables_of
from webapp.pages import back, merged, valid
from webapp.recordings.models import Recording
from webapp.studies.access import load, not_found
from webapp.studies.models import Study
from webapp.subjects.service import begin_change

blueprint = Blueprint("markers", __name__)
blueprint.add_app_template_global(placements_on)
blueprint.add_app_template_global(offset_of)
blueprint.add_app_template_global(tables_of, "marker_tables_of")
blueprint.add_app_template_global(service.tables_imported_on)
blueprint.add_app_template_filter(seconds_text)
blueprint.record_once(lambda state: state.app.jinja_env.globals.update(Outcome=Outcome))


@blueprint.app_template_global()
def first_onsets(placements: list[Placement]) -> dict[str, float]:
    """When each stimulus first comes on the tables' clock. `placements` are in order of time."""
    onsets: dict[str, float] = {}
    for each in placements:
        if each.outcome not in (Outcome.OMITTED, Outcome.UNCLEAR):
            onsets.setdefault(each.row.name, each.row.onset)
    return onsets


def _files() -> list[tuple[str, bytes]]:
    files = [
        (shown_name(f.filename), f.read()) for f in request.files.getlist("table") if f.filename
    ]
    if not files:
        raise InputError("Choose the table's file.")
    return files


def _choice() -> Choice:
    return Choice(*(request.form.get(field.name) or None for field in fields(Choice)))


def _target(only: Recording | None = None) -> Target:
    subject, visit, recording = map(request.form.get, ("subject", "visit", "recording"))
    return Target(subject, visit, recording, only)


def _import(study: Study, only: Recording | None = None) -> ResponseReturnValue:
    tables, replaces = read_tables(_files(), _choice()), request.form.get("replaces", "")
    done, *notices = service.add_tables(
        study, tables, _target(only), current_account().id, replaces
    )
    flash_outcome(done[:800], *notices)  # it travels in a cookie
    return back()


@blueprint.post("/studies/<study_id>/markers/preview")
def preview(study_id: str) -> ResponseReturnValue:
    """The first file's columns to choose from, and what importing the files would do."""
    study, files = load(Study, study_id), _files()
    shown: dict[str, object] = {"file_name": files[0][0], "files": len(files)}
    try:
        shown["sheet"] = sheet = open_sheet(
            files[0][1], Choice(request.form.get("onset"), unit="s")
        )
        shown["places"] = sheet.places(choice := _choice())
        placer, replaces = placer_for(study.id), request.form.get("replaces", "")
        news = check_tables(study, placer, read_tables(files, choice), _target())
        going = service.replaced_by(study, placer, news, replaces, None)
        notices = service.notices_on(study, placer, news, going)
        shown |= {"news": news, "going": going, "lines": notices, "reach": service.reach_of(news)}
    except InputError as error:
        shown["problem"] = str(error)
    return {"html": render_template("markers/preview.html", **shown)}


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
    contents = service.contents_of(table, placer_for(table.study_id))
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
    recording = load(Recording, recording_id)
    begin_change(recording.subject_id)
    typed = merged(request.form, {"offset": seconds_text(offset_of(recording))})["offset"]
    seconds = parse_seconds(typed.strip() or "0", "offset")
    set_offset(recording, seconds)
    flash(f"The offset is {seconds_text(seconds)} s.", "success")
    return back()
