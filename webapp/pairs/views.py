"""The page of a study's pairs, and that of one conversation."""

from typing import Any

import pandas as pd
from flask import Blueprint, flash, render_template, request
from flask.typing import ResponseReturnValue

from femap import plotting
from femap.conversations.study import StudySynchrony
from femap.conversations.synchrony import MAX_LAG
from webapp.database import db
from webapp.jobs.models import Job
from webapp.pages import back, download
from webapp.pairs.series import MEASURES, store_some
from webapp.pairs.service import StudyPairs, has_pairs
from webapp.recordings.models import Recording
from webapp.recordings.seats import take_typed_pair
from webapp.results.service import ResultCache
from webapp.results.study import StudyResults
from webapp.studies.access import load, not_found
from webapp.studies.models import Study

blueprint = Blueprint("pairs", __name__)
blueprint.add_app_template_global(has_pairs)

TURNS_LISTED = 500
_CONSTANTS = {"measures": MEASURES, "max_lag": MAX_LAG}


@blueprint.get("/studies/<study_id>/results/pairs")
def results(study_id: str) -> ResponseReturnValue:
    study = load(Study, study_id)
    pairs = StudyPairs(study)
    unstored = store_some([recording for each in pairs.counted for recording in each.recordings])
    db.session.commit()  # or subjects would stay locked while the page is drawn
    shown: dict[str, Any] = {"pairs": pairs, "measure": _measure(), "unstored": unstored}
    # Wait until all are read: results would change with each pair, and take time from the workers.
    is_ready = not (unstored or any(each.is_waiting for each in pairs.conversations))
    if pairs.counted and is_ready:
        synchrony = shown["synchrony"] = pairs.synchrony(_measure())
        shown["rows"] = list(zip(pairs.counted, _records(synchrony.table), strict=True))
        shown["swaps"] = _records(synchrony.swap_table())
        if by := _factor(synchrony):
            shown |= {"by": by, "contrasts": _records(synchrony.contrasts(by))}
    found = (cache := ResultCache(study)).request()  # for the links to other kinds of result
    db.session.commit()
    return render_template(
        "pairs/index.html",
        study=study,
        results=None if isinstance(found, Job) else StudyResults(found, cache.plan),
        **shown,
        **_CONSTANTS,
    )


@blueprint.get(
    "/studies/<study_id>/results/pairs/<any(swapped, contrast):kind>.<any(svg, png):extension>"
)
def study_figure(study_id: str, kind: str, extension: str) -> ResponseReturnValue:
    study = load(Study, study_id)
    synchrony = StudyPairs(study).synchrony(_measure())
    if kind == "swapped":
        drawing = plotting.swap_drawing(synchrony) if synchrony.swap_tests else not_found()
    else:
        drawing = plotting.pair_contrast_drawing(synchrony, _factor(synchrony) or not_found())
    name = f"{study.name}-synchrony-{synchrony.measure}-{kind}.{extension}"
    return download([plotting.render(*drawing, extension)], name)


@blueprint.get("/recordings/<recording_id>/pair")
def conversation(recording_id: str) -> ResponseReturnValue:
    recording = load(Recording, recording_id)
    pairs = StudyPairs(recording.study)
    shown: dict[str, Any] = {"conversation": (own := pairs.conversation_of(recording))}
    if own and not own.problem:
        recorded = own.recorded([_measure()])
        (shown["row"],) = _records(StudySynchrony([recorded], _measure()).table)
        shown["turns"] = _records(recorded.turn_table()[:TURNS_LISTED])
    return render_template(
        "pairs/show.html",
        study=recording.study,
        recording=recording,
        pairs=pairs,
        measure=_measure(),
        **shown,
        **_CONSTANTS,
    )


@blueprint.post("/recordings/<recording_id>/pair")
def correct(recording_id: str) -> ResponseReturnValue:
    take_typed_pair(recording := load(Recording, recording_id), request.form)
    where = f"in the pair “{recording.pair}”" if recording.pair else "in no pair"
    flash(f"This recording of {recording.subject.code} is {where}.", "success")
    return back()


@blueprint.get("/recordings/<recording_id>/pair.<any(svg, png):extension>")
def figure(recording_id: str, extension: str) -> ResponseReturnValue:
    recording, measure = load(Recording, recording_id), _measure()
    own = StudyPairs(recording.study).conversation_of(recording)
    if not own or own.problem or (pair := own.recorded([measure])).pairings[measure].left_out:
        not_found()
    is_narrow = "narrow" in request.args
    drawing = plotting.synchrony_drawing(
        pair.pairings[measure], pair.turns, pair.subjects, is_narrow
    )
    return download([plotting.render(*drawing, extension)], f"{own.title}-{measure}.{extension}")


def _measure() -> str:
    return request.args["measure"] if request.args.get("measure") in MEASURES else MEASURES[0]


def _factor(synchrony: StudySynchrony) -> str | None:
    asked = request.args.get("by")
    return asked if asked in synchrony.factors else next(iter(synchrony.factors), None)


def _records(table: pd.DataFrame) -> list[Any]:
    """Return a table's rows as named tuples, with "" for missing text."""
    texts = ["group", "condition", "visit", "leader", "left_out"]
    present = list(table.columns.intersection(texts))
    filled = table.astype(dict.fromkeys(present, object)).fillna(dict.fromkeys(present, ""))
    return list(filled.itertuples())
