"""The page that compares a study's groups."""

from itertools import groupby

import pandas as pd
from flask import Blueprint, render_template, request
from flask.typing import ResponseReturnValue

from femap.plotting.comparison import comparison_figure
from femap.summaries import compare
from webapp.markers.reports import study_reports, tables_of
from webapp.markers.service import clashes
from webapp.markers.views import uploaded_table
from webapp.messages import METHOD_NAMES
from webapp.pages import download
from webapp.results.service import consenting_subjects, left_out_notice, study_summary
from webapp.status import status_of
from webapp.studies.access import load, not_found
from webapp.studies.models import Study
from webapp.studies.service import palette
from webapp.subjects.service import subjects_of

blueprint = Blueprint("results", __name__)


def _asked_for(study: Study, summary: pd.DataFrame) -> tuple[str, str | None, pd.DataFrame]:
    method, visit = request.args.get("method", "femap"), request.args.get("visit") or None
    if method not in METHOD_NAMES:
        not_found()
    chosen = summary[(summary.method == method) & (visit is None or summary.visit == visit)]
    return method, visit, compare(chosen, list(palette(study)))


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
    summary = study_summary(study)
    method, visit, comparison = _asked_for(study, summary)
    comparisons = list(comparison.itertuples())
    rows = groupby(comparisons, key=lambda c: (c.stimulus, c.group))
    shown = {c.label for c in comparisons}
    return render_template(
        "results/index.html",
        study=study,
        method=method,
        methods=METHOD_NAMES,
        visit=visit,
        due=[s.code for s in consenting_subjects(study) if status_of(s).has_results_due],
        left_out=left_out_notice(study),
        reports=study_reports(study, subjects_of(study), cached=True),
        visits=sorted(summary.visit.dropna().unique()),
        state=hash(
            tuple((c.stimulus, c.group, c.label, c.by_subject) for c in comparisons)
        ),  # gives the plot a new address when it has changed
        rows={key: {c.label: c for c in row} for key, row in rows},
        palette={label: colour for label, colour in palette(study).items() if label in shown},
        **preview,
    )


@blueprint.get("/studies/<study_id>/results.<any(svg, png):extension>")
def figure(study_id: str, extension: str) -> ResponseReturnValue:
    study = load(Study, study_id)
    comparison = _asked_for(study, study_summary(study))[2]
    if comparison.empty:
        not_found()
    picture = comparison_figure(comparison, palette(study), extension)
    return download([picture], f"{study.name}-results.{extension}")
