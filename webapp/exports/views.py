"""Downloading a study's export as a zip."""

from collections.abc import Iterator

from flask import Blueprint, request, stream_with_context
from flask.typing import ResponseReturnValue

from webapp.accounts.guard import current_account
from webapp.exports.packing import zipped
from webapp.labelling.blindness import note_seen
from webapp.pages import download
from webapp.raters.service import rated_trees
from webapp.studies.access import load
from webapp.studies.models import Study

blueprint = Blueprint("exports", __name__)


@blueprint.get("/studies/<study_id>/export.zip")
def export(study_id: str) -> ResponseReturnValue:
    """Stream the study's export as a zip. No copy is stored, so none can outlive an erasure."""
    from webapp.exports.contents import export_of

    study = load(Study, study_id)
    with_faces = request.args.get("faces") == "yes"
    note_seen((c for tree in rated_trees(study) for c in tree.categories), current_account().id)

    def pieces() -> Iterator[bytes]:
        # An error cuts the connection, so the browser reports a failed download.
        with export_of(study_id, with_faces) as contents:
            yield from zipped(contents.files)

    return download(stream_with_context(pieces()), f"{study.name}.zip")
