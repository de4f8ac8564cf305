"""A study's results: the comparison, its markers, and the export."""

from collections.abc import Iterator
from itertools import groupby

from flask import Blueprint, flash, render_template, request, stream_with_context
from flask.typing import ResponseReturnValue

from webapp.accounts.guard import me
from webapp.analyses.forms import TableForm
from webapp.analyses.methods import METHOD_NAMES
from webapp.database import db
from webapp.messages import counted
from webapp.pages import back, download, flash_problems, valid
from webapp.recordings.service import shown_name
from webapp.studies.access import load, not_found
from webapp.studies.labels import palette
from webapp.studies.models import Study
from webapp.subjects.service import subjects_of
from webapp.workflows.export.contents import export_files
from webapp.workflows.export.packing import zipped
from webapp.workflows.standing import standing_of
from webapp.workflows.study.markers import import_markers
from webapp.workflows.study.results import Comparison, compare, visits_in
from webapp.workflows.study.results_figure import results_figure

blueprint = Blueprint("results", __name__)


def _asked_for(study: Study) -> tuple[str, str | None, list[Comparison]]:
    method, visit = request.args.get("method", "femap"), request.args.get("visit") or None
    if method not in METHOD_NAMES:
        not_found()
    return method, visit, compare(study, method, visit)


@blueprint.get("/studies/<study_id>/results")
def page(study_id: str) -> ResponseReturnValue:
    study = load(Study, study_id)
    method, visit, comparisons = _asked_for(study)
    rows = groupby(comparisons, key=lambda c: (c.stimulus, c.group))
    shown = {c.label for c in comparisons}
    return render_template(
        "workflows/results.html",
        study=study,
        method=method,
        methods=METHOD_NAMES,
        visit=visit,
        due=[s.code for s in subjects_of(study) if standing_of(s).has_results_due],
        visits=visits_in(study),
        state=hash(tuple(comparisons)),  # gives the plot a new address when it has changed
        rows={key: {c.label: c for c in row} for key, row in rows},
        palette={label: colour for label, colour in palette(study).items() if label in shown},
    )


@blueprint.get("/studies/<study_id>/results.<any(svg, png):extension>")
def figure(study_id: str, extension: str) -> ResponseReturnValue:
    study = load(Study, study_id)
    comparisons = _asked_for(study)[2] or not_found()
    picture = results_figure(comparisons, palette(study), extension)
    return download([picture], f"{study.name}-results.{extension}")


@blueprint.post("/studies/<study_id>/markers")
def markers(study_id: str) -> ResponseReturnValue:
    study, table = load(Study, study_id), valid(TableForm()).table.data
    added, problems = import_markers(study, table.read(), shown_name(table.filename), me().id)
    flash(f"Added {counted(added, 'marker')}.", "success")
    flash_problems(problems)
    return back()


@blueprint.get("/studies/<study_id>/export.zip")
def export(study_id: str) -> ResponseReturnValue:
    """Made as it is sent, so that no copy stays behind to outlive an erasure."""
    study = load(Study, study_id)
    with_faces = request.args.get("faces") == "yes"

    def pieces() -> Iterator[bytes]:
        # The view's own database session has been closed by now.
        yield from zipped(export_files(db.session.get_one(Study, study_id), with_faces))

    return download(stream_with_context(pieces()), f"{study.name}.zip")
