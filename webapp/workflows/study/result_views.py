"""A study's results: the comparison and the export."""

from collections.abc import Iterator
from itertools import groupby

from flask import Blueprint, render_template, request, stream_with_context
from flask.typing import ResponseReturnValue

from webapp.analyses.methods import METHOD_NAMES
from webapp.markers.reports import study_reports, tables_of
from webapp.markers.service import clashes
from webapp.markers.views import uploaded_table
from webapp.pages import download
from webapp.studies.access import load, not_found
from webapp.studies.labels import palette
from webapp.studies.models import Study
from webapp.subjects.service import subjects_of
from webapp.workflows.export.contents import export_of
from webapp.workflows.export.packing import zipped
from webapp.workflows.standing import standing_of
from webapp.workflows.study.results import (
    Comparison,
    compare,
    consenting_subjects,
    left_out_notice,
    visits_in,
)
from webapp.workflows.study.results_figure import results_figure

blueprint = Blueprint("results", __name__)


def _asked_for(study: Study) -> tuple[str, str | None, list[Comparison]]:
    method, visit = request.args.get("method", "femap"), request.args.get("visit") or None
    if method not in METHOD_NAMES:
        not_found()
    return method, visit, compare(study, method, visit)


@blueprint.get("/studies/<study_id>/results")
def page(study_id: str) -> ResponseReturnValue:
    return _page(load(Study, study_id))


@blueprint.post("/studies/<study_id>/results")
def preview(study_id: str) -> ResponseReturnValue:
    """The page, with what a marker table would do."""
    study = load(Study, study_id)
    new = uploaded_table(study)
    others = [table for table in tables_of(study) if table.id != request.form.get("replaces")]
    return _page(study, preview=new, preview_notices=new.report.notices + clashes(new, others))


def _page(study: Study, **preview: object) -> str:
    method, visit, comparisons = _asked_for(study)
    rows = groupby(comparisons, key=lambda c: (c.stimulus, c.group))
    shown = {c.label for c in comparisons}
    return render_template(
        "workflows/results.html",
        study=study,
        method=method,
        methods=METHOD_NAMES,
        visit=visit,
        due=[s.code for s in consenting_subjects(study) if standing_of(s).has_results_due],
        left_out=left_out_notice(study),
        reports=study_reports(study, subjects_of(study), cached=True),
        visits=visits_in(study),
        state=hash(tuple(comparisons)),  # gives the plot a new address when it has changed
        rows={key: {c.label: c for c in row} for key, row in rows},
        palette={label: colour for label, colour in palette(study).items() if label in shown},
        **preview,
    )


@blueprint.get("/studies/<study_id>/results.<any(svg, png):extension>")
def figure(study_id: str, extension: str) -> ResponseReturnValue:
    study = load(Study, study_id)
    comparisons = _asked_for(study)[2] or not_found()
    picture = results_figure(comparisons, palette(study), extension)
    return download([picture], f"{study.name}-results.{extension}")


@blueprint.get("/studies/<study_id>/export.zip")
def export(study_id: str) -> ResponseReturnValue:
    """Made as it is sent, so that no copy stays behind to outlive an erasure."""
    study = load(Study, study_id)
    with_faces = request.args.get("faces") == "yes"

    def pieces() -> Iterator[bytes]:
        # An error cuts the connection, so the browser reports a failed download.
        with export_of(study_id, with_faces) as contents:
            yield from zipped(contents.files)

    return download(stream_with_context(pieces()), f"{study.name}.zip")
