"""The pages of a subject's analyses and of one recording, with their forms and data."""

import numpy as np
from flask import Blueprint, flash, redirect, render_template, url_for
from flask.typing import ResponseReturnValue
from flask_wtf import FlaskForm
from flask_wtf.file import FileField, FileRequired
from wtforms import BooleanField, StringField
from wtforms.validators import InputRequired

from engine.runs import runs_of
from femap.analysis import frame_columns, intensity_column
from femap.columns import csv_pieces
from femap.labels import STATUS_COLOURS, spell
from femap.measures import EXPRESSION, MEASURE_TRACKS
from femap.names import name_key, shown_name
from femap.summaries import EPISODES, episode_rows
from femap.times import parse_tick
from webapp.accounts.guard import current_account
from webapp.analyses import service, spans
from webapp.analyses.methods import shown_methods
from webapp.analyses.models import Span, SpanKind, StoredAnalysis
from webapp.analyses.references import import_references
from webapp.database import db
from webapp.jobs.kinds import Kind
from webapp.jobs.service import latest_jobs
from webapp.labelling.service import current_tree, has_manual_work, request_categories
from webapp.measures.service import request_measures
from webapp.messages import METHOD_NAMES, counted
from webapp.pages import back, download, flash_problems, valid
from webapp.recordings.models import Recording, Segment
from webapp.recordings.reading import request_preview, retry_if_restored
from webapp.recordings.service import add_stretch, name_of, recordings_of, remove_segment
from webapp.recordings.times import clipping, parse_stretch
from webapp.steps import advance
from webapp.studies.access import load
from webapp.studies.models import Study
from webapp.studies.service import palette
from webapp.subjects.models import Subject
from webapp.subjects.service import lock_subject, subjects_of
from webapp.training.service import request_model

blueprint = Blueprint("analyses", __name__)
blueprint.add_app_template_global(name_of)
blueprint.add_app_template_filter(STATUS_COLOURS.get, "status_colour")


class StretchForm(FlaskForm):
    start = StringField("From", [InputRequired("Drag across the timeline, or type a time.")])
    end = StringField("To", [InputRequired("Drag across the timeline, or type a time.")])
    name = StringField("Name", [InputRequired("Type or choose one.")])


class TableForm(FlaskForm):
    table = FileField("Table", [FileRequired("Choose a CSV or xlsx file.")])
    replaces = StringField()
    rest_is_neutral = BooleanField()


@blueprint.get("/subjects/<subject_id>/analyses")
def index(subject_id: str) -> ResponseReturnValue:
    subject = load(Subject, subject_id)
    jobs, analyses = latest_jobs(subject.id, Kind.READ, Kind.ANALYSE), service.analyses_of(subject)
    return render_template(
        "analyses/index.html",
        subject=subject,
        recordings=[recording for recording in recordings_of(subject) if recording.for_analysis],
        analyses=analyses,
        summaries={id_: analysis.open().times("femap") for id_, analysis in analyses.items()},
        jobs=jobs,
        palette=palette(subject.study),
    )


@blueprint.get("/recordings/<recording_id>")
def show(recording_id: str) -> ResponseReturnValue:
    recording = load(Recording, recording_id)
    methods, method = shown_methods(METHOD_NAMES)
    retry_if_restored(recording)
    preview_job, measuring_job = request_preview(recording), request_measures(recording)
    db.session.commit()  # the rest may take a while
    job = latest_jobs(recording.subject_id, Kind.READ, Kind.ANALYSE).get(recording.id)
    analysis = service.analysis_of(recording)
    opened = analysis.open() if analysis else None
    tracks = opened.tracks() if opened else {}
    results = (
        analysis
        and opened
        and {
            "episodes": opened.episodes(method),
            "unfamiliar": opened.unfamiliar_stretches(),
            "times": opened.times(method),
            "graded": [label for label in opened.labels if intensity_column(label) in tracks],
            "trained_on": service.trained_on(analysis),
        }
    )
    return render_template(
        "analyses/show.html",
        subject=recording.subject,
        recording=recording,
        job=job,
        preview_job=preview_job,
        measuring_job=measuring_job,
        measures=[EXPRESSION, *MEASURE_TRACKS] if recording.reading and not measuring_job else [],
        analysis=analysis,
        results=results,
        method=method,
        methods=methods,
        spans={kind: spans.spans_of(recording, kind) for kind in SpanKind},
        palette=palette(recording.study),
    )


@blueprint.post("/recordings/<recording_id>/analyse")
def analyse(recording_id: str) -> ResponseReturnValue:
    service.request_analysis(load(Recording, recording_id))
    return back()


@blueprint.post("/studies/<study_id>/reanalyse")
def reanalyse(study_id: str) -> ResponseReturnValue:
    # A fixed order of locks avoids deadlocks.
    subjects = sorted(subjects_of(load(Study, study_id)), key=lambda s: s.id)
    count = sum(map(service.request_reanalysis, subjects))
    flash(f"Analysing {counted(count, 'recording')} again. Jobs shows the progress.", "success")
    return back()


@blueprint.get("/analyses/<analysis_id>/timeline.json")
def timeline(analysis_id: str) -> ResponseReturnValue:
    """Return the player's timeline, with an integer for each tick and -1 where no face was read."""
    stored = load(StoredAnalysis, analysis_id)
    analysis, colours = stored.open(), palette(stored.study)
    found = analysis.predictions
    track_colours = {intensity_column(label): colours[label] for label in analysis.labels}

    def by_tick(values: object) -> list[int]:
        return analysis.by_tick(values, -1, int).tolist()

    return {
        "labels": [{"name": label, "colour": colours[label]} for label in analysis.labels],
        "methods": [
            {"name": name, "guesses": by_tick(found.labels(method))}
            for method, name in METHOD_NAMES.items()
        ],
        "tracks": [
            {
                "name": column.title,
                "colour": track_colours.get(column),  # only a label's own intensity has one
                "span": column.span,
                "percent": by_tick((100 * values).round()),
            }
            for column, values in analysis.tracks().items()
        ],
        "unfamiliar": by_tick(found.unfamiliar),
        "missing": [
            {"status": status, "colour": STATUS_COLOURS[status], "stretches": stretches}
            for status in ("obscured", "doubted", "damaged")
            if (stretches := runs_of(np.flatnonzero(analysis.status == status)))
        ],
        "cells": by_tick(found.cells),
    }


@blueprint.get("/analyses/<analysis_id>/<any(frames, episodes):table>.csv")
def table(analysis_id: str, table: str) -> ResponseReturnValue:
    stored = load(StoredAnalysis, analysis_id)
    analysis = stored.open(name_of(stored.recording))
    if table == "frames":
        pieces = csv_pieces(frame_columns(analysis.labels), analysis.frame_parts())
    else:
        pieces = csv_pieces(EPISODES, [episode_rows(analysis)])
    return download(pieces, f"{analysis.subject}-{analysis.recording}-{table}.csv")


@blueprint.post("/recordings/<recording_id>/reference")
def mark(recording_id: str) -> ResponseReturnValue:
    recording, form, kind = load(Recording, recording_id), valid(StretchForm()), SpanKind.REFERENCE
    new = spans.parse_mark(recording, kind, form.name.data, form.start.data, form.end.data)
    spans.add_spans(recording, kind, [new], current_account().id)
    warn_of_clipping(recording, form)
    return back()


@blueprint.post("/recordings/<recording_id>/reference/import")
def import_table(recording_id: str) -> ResponseReturnValue:
    recording, form = load(Recording, recording_id), valid(TableForm())
    data, name = form.table.data.read(), shown_name(form.table.data.filename)
    answers = form.replaces.data or "", form.rest_is_neutral.data
    flash_outcome(*import_references(recording, data, name, current_account().id, *answers))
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


@blueprint.post("/recordings/<recording_id>/teach")
def teach(recording_id: str) -> ResponseReturnValue:
    recording, form = load(Recording, recording_id), valid(StretchForm())
    start, end = parse_stretch(recording, form.start.data, form.end.data)
    subject = recording.subject
    lock_subject(subject.id)
    db.session.expire(recording, ["segments"])
    taught = {(each.start, each.end, name_key(each.expression)) for each in recording.segments}
    if (start, end, name_key(spell(form.name.data))) in taught:  # the form has arrived twice
        flash("That stretch has been added to calibration.", "success")
        return back()
    add_stretch(recording, start, end, form.name.data)
    if (tree := current_tree(subject)) and has_manual_work(tree):
        # Only a person can say whether their own labels and exclusions fit the new frames.
        request_categories(subject, tree.preset, tree.seed)
        flash(
            "Added to calibration. Your edits carry over: check the new frames, then train.",
            "success",
        )
        return redirect(url_for("labelling.index", subject_id=subject.id), 303)
    request_model(subject, accept=True)
    flash("Added to calibration. This page will show the new model's answers.", "success")
    return back()


@blueprint.post("/segments/<segment_id>/remove")
def forget(segment_id: str) -> ResponseReturnValue:
    segment = load(Segment, segment_id)
    subject = segment.recording.subject
    remove_segment(segment)
    advance(subject)
    return back()
