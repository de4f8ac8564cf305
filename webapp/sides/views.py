"""The page of a subject's left and right, with its figure and table."""

from flask import Blueprint, render_template
from flask.typing import ResponseReturnValue

from femap import plotting
from femap.columns import csv_pieces
from femap.healthy import CREDIT, healthy_ranges
from femap.laterality import SIDES
from femap.visit_order import over_visits
from webapp.markers.placement import markers_of
from webapp.pages import download
from webapp.sides.service import sides_of
from webapp.studies.access import load, not_found
from webapp.subjects.models import Subject

blueprint = Blueprint("sides", __name__)


@blueprint.get("/subjects/<subject_id>/sides")
def page(subject_id: str) -> ResponseReturnValue:
    subject = load(Subject, subject_id)
    found, rows, panels = sides_of(subject, markers_of(subject.study)), [], []
    if len(found.table):
        laid_out = over_visits(found.table)
        rows = laid_out.astype(object).where(laid_out.notna(), None).to_dict("records")
        panels = list(laid_out.panel.cat.categories)
    return render_template(
        "sides/index.html",
        subject=subject,
        found=found,
        rows=rows,
        panels=panels,
        healthy=healthy_ranges(),
        credit=CREDIT,
    )


@blueprint.get("/subjects/<subject_id>/sides.<any(svg, png):extension>")
def figure(subject_id: str, extension: str) -> ResponseReturnValue:
    subject = load(Subject, subject_id)
    if (table := sides_of(subject, markers_of(subject.study)).table).empty:
        not_found()
    picture = plotting.render(*plotting.sides_drawing(table), extension)
    return download([picture], f"{subject.code}-sides.{extension}")


@blueprint.get("/subjects/<subject_id>/sides.csv")
def table(subject_id: str) -> ResponseReturnValue:
    subject = load(Subject, subject_id)
    found = sides_of(subject, markers_of(subject.study))
    return download(csv_pieces(SIDES, [found.table]), f"{subject.code}-sides.csv")
