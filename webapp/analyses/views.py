from flask import Blueprint, flash, render_template, request
from flask.typing import ResponseReturnValue

from engine.analysis.episodes import find_episodes, unfamiliar_stretches
from engine.errors import InputError
from webapp.accounts.guard import me
from webapp.analyses import service, spans, tables
from webapp.analyses.forms import StretchForm, TableForm
from webapp.analyses.methods import METHOD_NAMES
from webapp.analyses.models import Analysis, Span, SpanKind
from webapp.analyses.span_tables import marks_for, read_span_table
from webapp.analyses.timeline import timeline_of
from webapp.csv_output import csv_pieces
from webapp.database import db
from webapp.jobs.service import latest_jobs
from webapp.messages import counted
from webapp.pages import back, download, valid
from webapp.recordings.models import Recording
from webapp.recordings.previews import request_preview
from webapp.recordings.service import recordings_of, shown_name
from webapp.studies.access import load, not_found
from webapp.studies.labels import palette
from webapp.subjects.models import Subject

blueprint = Blueprint("analyses", __name__)

SPANS = "/recordings/<recording_id>/<any(reference, marker):kind>"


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
    if table == "frames":
        pieces = csv_pieces(tables.frame_header(labels), tables.frame_rows(analysis, labels))
    else:
        pieces = csv_pieces(tables.EPISODE_COLUMNS, tables.episode_rows(analysis))
    return download(list(pieces), f"{recording.subject.code}-{recording.name}-{table}.csv")


@blueprint.post(SPANS)
def mark(recording_id: str, kind: str) -> ResponseReturnValue:
    recording, form = load(Recording, recording_id), valid(StretchForm())
    new = spans.parse_mark(
        recording, SpanKind(kind), form.name.data, form.start.data, form.end.data
    )
    spans.add_spans(recording, SpanKind(kind), [new], me().id)
    db.session.commit()
    return back()


@blueprint.post(f"{SPANS}/import")
def import_spans(recording_id: str, kind: str) -> ResponseReturnValue:
    recording, form = load(Recording, recording_id), valid(TableForm())
    lines = read_span_table(form.table.data.read())
    marks = marks_for(recording, SpanKind(kind), lines)
    if not marks:
        raise InputError(f"No row of that table is about “{recording.name}”.")
    file_name = shown_name(form.table.data.filename)
    if kind == SpanKind.REFERENCE and form.rest_is_neutral.data:
        marks = spans.with_neutral_between(recording, marks, file_name)
    added = spans.add_spans(recording, SpanKind(kind), marks, me().id, file_name)
    db.session.commit()
    flash(f"Added {counted(added, 'stretch', 'stretches')}.", "success")
    return back()


@blueprint.post("/spans/<span_id>/remove")
def remove_span(span_id: str) -> ResponseReturnValue:
    spans.remove_span(load(Span, span_id))
    return back()
