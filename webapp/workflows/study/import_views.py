"""Bulk import from the browser: a preview, then an ordinary upload for each row."""

import json
from contextlib import suppress
from dataclasses import asdict
from typing import Any

from flask import Blueprint, render_template, request, url_for
from flask.typing import ResponseReturnValue

from engine.errors import InputError
from webapp.studies.access import load
from webapp.studies.models import Study
from webapp.subjects.details import Details
from webapp.workflows.study.import_plan import Folder, Planned, plan_import
from webapp.workflows.study.importing import enrol

blueprint = Blueprint("importing", __name__)


@blueprint.get("/studies/<study_id>/import")
def page(study_id: str) -> ResponseReturnValue:
    return render_template("workflows/import.html", study=load(Study, study_id))


@blueprint.post("/studies/<study_id>/import/preview")
def preview(study_id: str) -> ResponseReturnValue:
    study = load(Study, study_id)
    folder = Folder(_sizes(request.files["sizes"].read()), request.form["manifest_path"])
    plan = plan_import(study, request.files["manifest"].read(), folder)
    return {
        "html": render_template("workflows/import_preview.html", plan=plan),
        "rows": [_instructions(planned) for planned in plan.rows],
    }


def _sizes(listing: bytes) -> dict[str, int]:
    with suppress(ValueError, TypeError, AttributeError):
        return {path: int(size) for path, size in json.loads(listing).items()}
    raise InputError("The list of the folder's files did not arrive whole. Choose it again.")


def _instructions(planned: Planned) -> dict[str, Any]:
    entry = planned.entry
    shows = asdict(entry.shows) if entry.shows else {"purpose": "analysis"}
    subject, fields = (
        {"code": entry.subject, **asdict(entry.details)},
        {**shows, "visit": entry.visit},
    )
    return {
        "row": entry.row,
        "path": planned.path,
        "subject": {name: str(value) for name, value in subject.items() if value},
        "fields": {name: value for name, value in fields.items() if value},
    }


@blueprint.post("/studies/<study_id>/import/subject")
def subject(study_id: str) -> ResponseReturnValue:
    enrolled = enrol(load(Study, study_id), request.form["code"], Details.parse(request.form))
    return {"uploads": url_for("uploads.begin", subject_id=enrolled.id)}
