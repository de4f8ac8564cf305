"""The page of a subject's evaluation, and its report as JSON."""

from flask import Blueprint, render_template
from flask.typing import ResponseReturnValue

from femap.notes import TOO_LITTLE
from webapp.analyses.methods import shown_methods
from webapp.evaluations import accuracy, service
from webapp.evaluations.findings import as_json, coverage, findings_of
from webapp.jobs.kinds import Kind
from webapp.jobs.service import latest_job
from webapp.messages import SCORED_NAMES
from webapp.pages import back
from webapp.recordings.service import recordings_of
from webapp.studies.access import load, not_found
from webapp.studies.service import palette
from webapp.subjects.models import Subject
from webapp.training.service import is_stale

blueprint = Blueprint("evaluations", __name__)
blueprint.add_app_template_global(accuracy.frames_by_label)
blueprint.app_context_processor(lambda: {"decided_by": accuracy.DECIDED_BY})
blueprint.add_app_template_filter(accuracy.percent_range)


@blueprint.get("/subjects/<subject_id>/evaluation")
def index(subject_id: str) -> ResponseReturnValue:
    subject = load(Subject, subject_id)
    methods, method = shown_methods(SCORED_NAMES)
    # Query the job first, so that one which ends in between cannot leave the old scores on show.
    job = latest_job(Kind.EVALUATE, subject.id)
    evaluation = service.latest_evaluation(subject)
    return render_template(
        "evaluations/index.html",
        subject=subject,
        job=job,
        evaluation=evaluation,
        findings=evaluation and findings_of(evaluation.report),
        stale=evaluation and service.why_stale(evaluation),
        model_is_stale=evaluation and is_stale(evaluation.model),
        too_little=TOO_LITTLE,
        method=method,
        methods=methods,
        accuracy=accuracy,
        coverage=coverage,
        recordings={r.id: r for r in recordings_of(subject) if r.reading},
        palette=palette(subject.study),
    )


@blueprint.post("/subjects/<subject_id>/evaluation")
def evaluate(subject_id: str) -> ResponseReturnValue:
    service.request_evaluation(load(Subject, subject_id))
    return back()


@blueprint.get("/subjects/<subject_id>/evaluation.json")
def report(subject_id: str) -> ResponseReturnValue:
    evaluation = service.latest_evaluation(load(Subject, subject_id))
    if evaluation is None:
        not_found()
    return as_json(evaluation)
