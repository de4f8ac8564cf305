from flask import Blueprint, flash, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue

from femap.names import shown_name
from webapp.accounts.guard import current_account
from webapp.analyses.models import SpanKind
from webapp.analyses.spans import parse_mark
from webapp.analyses.views import StretchForm, TableForm, flash_outcome, warn_of_clipping
from webapp.markers import service
from webapp.markers.models import Marker, MarkerTable
from webapp.markers.placement import Outcome, placements_on
from webapp.markers.reports import tables_of
from webapp.pages import back, valid
from webapp.recordings.models import Recording
from webapp.studies.access import load, not_found
from webapp.studies.models import Study

blueprint = Blueprint("markers", __name__)
blueprint.add_app_template_global(placements_on)
blueprint.add_app_template_global(tables_of, "marker_tables_of")
blueprint.add_app_template_global(service.tables_imported_on)
blueprint.record_once(lambda state: state.app.jinja_env.globals.update(Outcome=Outcome))


def uploaded_table(study: Study, only: Recording | None = None) -> service.Contents:
    file = valid(TableForm()).table.data
    return service.read_markers(study, file.read(), shown_name(file.filename), only)


def _import(study: Study, only: Recording | None = None) -> ResponseReturnValue:
    new, replaces = uploaded_table(study, only), request.form.get("replaces", "")
    flash_outcome(*service.add_table(study, new, current_account().id, replaces, only))
    return back()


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
    contents = service.contents_of(table)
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
