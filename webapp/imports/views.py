"""Bulk import from the browser: a preview, then an ordinary upload for each row."""

import json
import posixpath
from contextlib import suppress
from dataclasses import asdict
from typing import Any

from flask import Blueprint, render_template, request, url_for
from flask.typing import ResponseReturnValue

from engine.errors import InputError
from webapp.accounts.guard import current_account
from webapp.imports.importing import ErasedSubject, discard_if_blank, enrol, finish_row
from webapp.imports.plan import Folder, Plan, Planned, plan_import
from webapp.studies.access import load
from webapp.studies.models import Study
from webapp.subjects.details import Details
from webapp.subjects.erased import was_erased
from webapp.subjects.models import Subject

blueprint = Blueprint("importing", __name__)


@blueprint.get("/studies/<study_id>/import")
def page(study_id: str) -> ResponseReturnValue:
    return render_template("imports/index.html", study=load(Study, study_id))


@blueprint.post("/studies/<study_id>/import/preview")
def preview(study_id: str) -> ResponseReturnValue:
    study = load(Study, study_id)
    folder = Folder(_by_path("sizes"), request.form["manifest_path"], _by_path("samples"))
    manifest, include_erased = request.files["manifest"].read(), _includes_erased()
    account, measure_only = current_account(), "measure_only" in request.form
    plan = plan_import(study, manifest, folder, account, include_erased, measure_only)
    return {
        "html": render_template(
            "imports/preview.html",
            plan=plan,
            include_erased=include_erased,
            measure_only=measure_only,
        ),
        "rows": [_instructions(planned, plan) for planned in plan.rows],
        "to_sample": sorted(plan.to_sample),
    }


def _includes_erased() -> bool:
    return bool(request.form.get("include_erased"))


def _by_path(part: str) -> dict[str, int]:
    listing = request.files[part].read() if part in request.files else b"{}"
    with suppress(ValueError, TypeError, AttributeError):
        return {path: int(number) for path, number in json.loads(listing).items()}
    raise InputError("The list of the folder's files did not arrive whole. Choose it again.")


def _instructions(planned: Planned, plan: Plan) -> dict[str, Any]:
    entry = planned.entry
    shows = asdict(entry.shows) if entry.shows else {"purpose": "analysis"}
    subject, fields = (
        {
            "code": entry.subject,
            "include_erased": entry.subject.casefold() in plan.erased,
            **asdict(entry.details),
        },
        {**shows, "visit": entry.visit, "folder": posixpath.dirname(planned.path)},
    )
    fields |= asdict(entry.seat)
    if entry.offset is not None:
        fields["offset"] = str(entry.offset)
    return {
        "row": entry.row,
        "path": planned.path,
        "subject": {name: str(value) for name, value in subject.items() if value},
        "fields": {name: value for name, value in fields.items() if value},
    }


@blueprint.post("/studies/<study_id>/import/subject")
def subject(study_id: str) -> ResponseReturnValue:
    """Find or add the subject of one manifest row, and return the URLs for its next steps.

    The browser then uploads the file and calls `done`, or after a failure `undo` if that is given.
    """
    study, code = load(Study, study_id), request.form["code"]
    if not _includes_erased() and was_erased(code, current_account()):
        raise ErasedSubject(code)
    enrolled, is_new = enrol(study, code, Details.parse(request.form))
    return {
        "uploads": url_for("uploads.begin", subject_id=enrolled.id),
        "done": url_for(".done", subject_id=enrolled.id),
        "undo": url_for(".undo", subject_id=enrolled.id) if is_new else None,
    }


@blueprint.post("/subjects/<subject_id>/import/done")
def done(subject_id: str) -> ResponseReturnValue:
    subject, details = load(Subject, subject_id), Details.parse(request.form)
    finish_row(subject, details, _includes_erased(), current_account())
    return {}


@blueprint.post("/subjects/<subject_id>/import/undo")
def undo(subject_id: str) -> ResponseReturnValue:
    discard_if_blank(load(Subject, subject_id).id)
    return {}
