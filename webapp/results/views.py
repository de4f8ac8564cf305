"""The page of a study's results: its trials, or its time per label."""

import math
from itertools import groupby
from typing import Any

import pandas as pd
from flask import Blueprint, flash, render_template, request
from flask.typing import ResponseReturnValue

from femap.experiment.settings import in_groups, title_of
from femap.experiment.trials import CAUSES, OUTCOMES
from femap.plotting.limits import MAX_CONDITIONS, MAX_LEVELS, MAX_STIMULI
from femap.summaries import compare
from webapp.database import db
from webapp.jobs.models import Job
from webapp.markers.reports import study_reports
from webapp.messages import METHOD_NAMES
from webapp.pages import back, download
from webapp.results import service
from webapp.results.findings import Findings
from webapp.results.models import StoredResult
from webapp.results.settings import COMPARED, StudySettings, save_settings
from webapp.studies.access import load, not_found
from webapp.studies.models import Study
from webapp.studies.service import palette
from webapp.subjects.service import subjects_of

blueprint = Blueprint("results", __name__)
blueprint.add_app_template_filter(title_of, "measure_title")
blueprint.add_app_template_filter(in_groups)

TRIALS_A_PAGE, SHARES_A_PAGE, CONTRASTS_LISTED = 40, 60, 300


@blueprint.app_template_filter()
def figures(value: Any) -> str:
    """Three significant ones, since measures differ a thousandfold in size."""
    if not isinstance(value, float) or math.isnan(value):
        return "–"
    decimals = 2 - math.floor(math.log10(abs(value))) if abs(value) >= 5e-6 else 0
    return f"{value:z.{min(max(decimals, 0), 5)}f}".replace("-", "−")


@blueprint.get("/studies/<study_id>/results")
def page(study_id: str) -> ResponseReturnValue:
    study = load(Study, study_id)
    chosen = StudySettings.of(study)
    # The state gives each figure a new address when it has changed.
    shown: dict[str, Any] = {"state": service.state_of(service.consenting_subjects(study), chosen)}
    found = _results(study)
    if isinstance(found, Job):
        shown["job"] = found
    else:
        findings = shown["findings"] = Findings(found, chosen)
        if findings.with_trials and (
            request.args.get("view") != "time" or not findings.with_shares
        ):
            shown["trials"] = _trials_view(findings)
        elif findings.with_shares:
            shown["time"] = _time_view(study, findings)
    return render_template(
        "results/index.html",
        study=study,
        settings=chosen,
        left_out=service.left_out_notice(study),
        reports=study_reports(study, subjects_of(study), cached=True),
        **shown,
    )


@blueprint.post("/studies/<study_id>/results/settings")
def settings(study_id: str) -> ResponseReturnValue:
    save_settings(load(Study, study_id), request.form)
    flash("The settings are saved with the study.", "success")
    return back()


@blueprint.get(
    "/studies/<study_id>/results/<any('time-course', contrast):kind>.<any(svg, png):extension>"
)
def trial_figure(study_id: str, kind: str, extension: str) -> ResponseReturnValue:
    from femap.plotting import style

    study = load(Study, study_id)
    findings = _ready(study)
    if not findings.with_trials:
        not_found()
    findings, by, measure = _asked_of_trials(findings)
    drawing = findings.drawing(kind, by, measure) or not_found()
    return download(
        [style.render(*drawing, extension)], f"{study.name}-{measure}-{kind}.{extension}"
    )


@blueprint.get("/studies/<study_id>/results.<any(svg, png):extension>")
def figure(study_id: str, extension: str) -> ResponseReturnValue:
    from femap.plotting import style
    from femap.plotting.comparison import comparison_drawing

    study = load(Study, study_id)
    comparison = _asked_of_time(study, _ready(study))["comparison"]
    if comparison.empty:
        not_found()
    drawing = comparison_drawing(comparison, palette(study), 1 if "narrow" in request.args else 4)
    return download([style.render(*drawing, extension)], f"{study.name}-results.{extension}")


def _results(study: Study) -> list[StoredResult] | Job:
    found = service.request_results(study)
    db.session.commit()  # or subjects would stay locked while the page or figure is drawn
    return found


def _ready(study: Study) -> Findings:
    chosen, found = StudySettings.of(study), _results(study)
    return not_found() if isinstance(found, Job) else Findings(found, chosen)


def _asked_of_trials(findings: Findings) -> tuple[Findings, str, str]:
    """What is no longer there, as after a change of the settings, gives way to the default."""
    if (subject := request.args.get("subject", "")) in findings.subjects:
        findings = findings.only("subject", subject)
    by = _one_of("by", findings.comparable or ["condition"])
    return findings, by, _one_of("measure", findings.measures_for(by))


def _trials_view(everyone: Findings) -> dict[str, Any]:
    findings, by, measure = _asked_of_trials(everyone)
    number, pages = _page_among(len(findings.about), TRIALS_A_PAGE)
    view = {
        "findings": findings,
        "subject": "" if findings is everyone else findings.subjects[0],
        "by": by,
        "measure": measure,
        "counts": findings.trials_left_out(measure),
        "rows": findings.listed_trials(measure, (number - 1) * TRIALS_A_PAGE, TRIALS_A_PAGE),
        "page": number,
        "pages": pages,
        "titles": COMPARED,
        "causes": CAUSES,
        "outcomes": OUTCOMES,
        "limits": {"conditions": MAX_CONDITIONS, "levels": MAX_LEVELS, "rows": CONTRASTS_LISTED},
    }
    comparison = findings.comparison(by)
    view["has_values"] = measure in comparison.points and comparison.points[measure].notna().any()
    if by in findings.comparable:
        contrasts = comparison.contrasts()
        view |= {"comparison": comparison, "tests": int(contrasts.p.notna().sum())}
        view["contrasts"] = _records(contrasts[contrasts.measure == measure])
        view["others"] = _records(contrasts[contrasts.measure != measure])
    return view


def _asked_of_time(study: Study, findings: Findings) -> dict[str, Any]:
    method, visit = request.args.get("method", "femap"), request.args.get("visit") or None
    if method not in METHOD_NAMES:
        not_found()
    chosen = findings.only("visit", visit) if visit else findings
    groups = {result.facts["names"]["group"] for result in chosen.with_shares}
    size = min(max(SHARES_A_PAGE // max(len(groups), 1), 1), MAX_STIMULI)
    number, pages = _page_among(len(chosen.stimuli), size)
    summary = chosen.summary([method], chosen.stimuli[(number - 1) * size : number * size])
    comparison = compare(summary, list(palette(study)))
    return {
        "method": method,
        "visit": visit,
        "page": number,
        "pages": pages,
        "comparison": comparison,
    }


def _time_view(study: Study, findings: Findings) -> dict[str, Any]:
    view = _asked_of_time(study, findings)
    comparisons = list(view["comparison"].itertuples())
    rows = groupby(comparisons, key=lambda c: (c.stimulus, c.group))
    shown = {c.label for c in comparisons}
    return view | {
        "methods": METHOD_NAMES,
        "rows": {key: {c.label: c for c in row} for key, row in rows},
        "palette": {label: colour for label, colour in palette(study).items() if label in shown},
    }


def _one_of(name: str, choices: list[str]) -> str:
    return request.args[name] if request.args.get(name) in choices else choices[0]


def _page_among(count: int, size: int) -> tuple[int, int]:
    pages = max(math.ceil(count / size), 1)
    return min(max(request.args.get("page", 1, type=int), 1), pages), pages


def _records(contrasts: pd.DataFrame) -> list[Any]:
    return list(contrasts[:CONTRASTS_LISTED].fillna({"condition": ""}).itertuples())
