from flask import Blueprint, flash, render_template, request
from flask.typing import ResponseReturnValue

from engine.episodes import find_episodes, unfamiliar_stretches
from webapp.accounts.guard import me
from webapp.analyses import service, spans, tables
from webapp.analyses.forms import StretchForm, TableForm
from webapp.analyses.methods import METHOD_NAMES
from webapp.analyses.models import Analysis, Span, SpanKind
from webapp.analyses.references import import_references
from webapp.analyses.timeline import timeline_of
from webapp.csv_output import csv_pieces
from webapp.database import db
from webapp.jobs.service import latest_jobs
from webapp.pages import back, download, flash_problems, valid
from webapp.recordings.models import Recording
from webapp.recordings.paths import name_of
from webapp.recordings.previews import request_preview
from webapp.recordings.service import recordings_of, shown_name
from webapp.recordings.times import clipping, parse_tick
from webapp.studies.access import load, not_found
from webapp.studies.labels import palette
from webapp.subjects.models import Subject

blueprint = Blueprint("analyses", __name__)
blueprint.add_app_template_global(name_of)


@blueprint.get("/subjects/<subject_id>/analyses")
def index(subject_id: str) -> ResponseReturnValue:
    subject = load(Subject, subject_id)
    jobs, analyses = latest_jobs(subject.id, "read", "analyse"), service.analyses_of(subject)
    return render_template(
        "analyses/index.html",
        subject=subject,
        recordings=[recording for recording in recordings_of(subject) if recording.for_analysis],
        analyses=analyses,
        summaries={id_: analysis.summary("femap") for id_, analysis in analyses.items()},
        jobs=jobs,
        palette=palette(subject.study),
    )


@blueprint.get("/recordings/<recording_id>")
def show(recording_id: str) -> ResponseReturnValue:
    recording = load(Recording, recording_id)
    method = request.args.get("method", "femap")
    if method not in METHOD_NAMES:
        not_found()
    preview_job = request_preview(recording)
    job = latest_jobs(recording.subject_id, "read", "analyse").get(recording.id)
    analysis = service.analysis_of(recording)
    results = analysis and {
        "episodes": find_episodes(analysis.answers, method, analysis.model.labels),
        "unfamiliar": unfamiliar_stretches(analysis.answers),
        "summary": analysis.summary(method),
        "trained_on": service.trained_on(analysis),
    }
    return render_template(
        "analyses/show.html",
        subject=recording.subject,
        recording=recording,
        job=job,
        preview_job=preview_job,
        analysis=analysis,
        results=results,
        method=method,
        methods=METHOD_NAMES,
        spans={kind: spans.spans_of(recording, kind) for kind in SpanKind},
        palette=palette(recording.study),
    )


@blueprint.post("/recordings/<recording_id>/analyse")
def analyse(recording_id: str) -> ResponseReturnValue:
    service.request_analysis(load(Recording, recording_id))
    return back()


@blueprint.get("/analyses/<analysis_id>/timeline.json")
def timeline(analysis_id: str) -> ResponseReturnValue:
    return timeline_of(load(Analysis, analysis_id))


@blueprint.get("/analyses/<analysis_id>/<any(frames, episodes):table>.csv")
def table(analysis_id: str, table: str) -> ResponseReturnValue:
    analysis = load(Analysis, analysis_id)
    recording, labels = analysis.recording, analysis.model.labels
    name = name_of(recording)
    if table == "frames":
        pieces = csv_pieces(tables.frame_header(labels), tables.frame_rows(analysis, labels, name))
    else:
        pieces = csv_pieces(tables.EPISODE_COLUMNS, tables.episode_rows(analysis, name))
    return download(list(pieces), f"{recording.subject.code}-{name}-{table}.csv")


@blueprint.post("/recordings/<recording_id>/reference")
def mark(recording_id: str) -> ResponseReturnValue:
    recording, form, kind = load(Recording, recording_id), valid(StretchForm()), SpanKind.REFERENCE
    new = spans.parse_mark(recording, kind, form.name.data, form.start.data, form.end.data)
    spans.add_spans(recording, kind, [new], me().id)
    db.session.commit()
    warn_of_clipping(recording, form)
    return back()


@blueprint.post("/recordings/<recording_id>/reference/import")
def import_table(recording_id: str) -> ResponseReturnValue:
    recording, form = load(Recording, recording_id), valid(TableForm())
    data, name = form.table.data.read(), shown_name(form.table.data.filename)
    answers = form.replaces.data or "", form.rest_is_neutral.data
    flash_outcome(*import_references(recording, data, name, me().id, *answers))
    return back()


def flash_outcome(done: str, *notices: str) -> None:
    flash(done, "success")
    flash_problems(notices)


def warn_of_clipping(recording: Recording, form: StretchForm) -> None:
    if notice := clipping(recording, parse_tick(form.end.data, "end")):
        flash_problems([notice])


@blueprint.post("/spans/<span_id>/remove")
def remove_span(span_id: str) -> ResponseReturnValue:
    spans.remove_span(load(Span, span_id))
    return back()
