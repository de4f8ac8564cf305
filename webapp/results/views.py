"""The page of a study's results: its trials, its time per label, or its whole recordings."""

import math
from collections.abc import Iterable
from itertools import groupby
from typing import Any

import pandas as pd
from flask import Blueprint, flash, render_template, request
from flask.typing import ResponseReturnValue

from engine.errors import InputError
from femap import plotting
from femap.experiment import CAUSES, OUTCOMES, USUAL_FIGURE, in_groups, title_of
from femap.plotting.limits import MAX_CONDITIONS, MAX_LEVELS, MAX_STIMULI
from femap.recording_summary import FIGURES
from femap.summaries import compare, summary_table
from webapp.database import db
from webapp.jobs.models import Job
from webapp.markers.placement import tables_of
from webapp.messages import METHOD_NAMES
from webapp.pages import back, download
from webapp.results.service import ResultCache, left_out_notice
from webapp.results.settings import COMPARED, fingerprint, save_settings
from webapp.results.study import StudyResults
from webapp.studies.access import load, not_found
from webapp.studies.models import Study
from webapp.studies.service import palette

blueprint = Blueprint("results", __name__)
blueprint.add_app_template_filter(title_of, "measure_title")
blueprint.add_app_template_filter(in_groups)
blueprint.add_app_template_filter(fingerprint)

TRIALS_PER_PAGE, SHARES_PER_PAGE, RECORDINGS_PER_PAGE, CONTRASTS_LISTED = 40, 60, 16, 300


@blueprint.app_template_filter()
def figures(value: Any) -> str:
    """Format a number to three significant figures, since measures differ greatly in size."""
    if not isinstance(value, float) or math.isnan(value):
        return "–"
    decimals = 2 - math.floor(math.log10(abs(value))) if abs(value) >= 5e-6 else 0
    return f"{value:z.{min(max(decimals, 0), 5)}f}".replace("-", "−")


@blueprint.get("/studies/<study_id>/results")
def page(study_id: str) -> ResponseReturnValue:
    study = load(Study, study_id)
    found = (cache := ResultCache(study)).request()
    db.session.commit()  # or subjects would stay locked while the page is drawn
    # The state goes into each figure's URL, so that a changed figure is loaded again.
    shown: dict[str, Any] = {"state": cache.state, "settings": cache.plan}
    if isinstance(found, Job):
        shown |= {"job": found, "reports": dict.fromkeys(tables_of(study))}
    else:
        shown["reports"] = cache.markers.reports(
            {r.recording_id: r.facts["tallies"] for r in found}
        )
        results = shown["results"] = StudyResults(found, cache.plan)
        kinds = {
            "trials": results.with_trials,
            "time": results.with_shares,
            "recordings": results.summarized,
        }
        match _one_of("view", [kind for kind, has in kinds.items() if has] or [""]):
            case "trials":
                shown["trials"] = _trials_view(results)
            case "time":
                shown["time"] = _time_view(study, results)
            case "recordings":
                shown["whole"] = _recordings_view(results)
    return render_template(
        "results/index.html", study=study, left_out=left_out_notice(study), **shown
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
    study = load(Study, study_id)
    results = _ready(study)
    if not results.with_trials:
        not_found()
    results, by, measure = _asked_of_trials(results)
    drawing = results.report.drawing(kind, by, measure) or not_found()
    return download(
        [plotting.render(*drawing, extension)], f"{study.name}-{measure}-{kind}.{extension}"
    )


@blueprint.get("/studies/<study_id>/results.<any(svg, png):extension>")
def figure(study_id: str, extension: str) -> ResponseReturnValue:
    study = load(Study, study_id)
    comparison = _asked_of_time(study, _ready(study))["comparison"]
    if comparison.empty:
        not_found()
    drawing = plotting.comparison_drawing(
        comparison, palette(study), 1 if "narrow" in request.args else 4
    )
    return download([plotting.render(*drawing, extension)], f"{study.name}-results.{extension}")


@blueprint.get("/studies/<study_id>/results/recordings.<any(svg, png):extension>")
def recordings_figure(study_id: str, extension: str) -> ResponseReturnValue:
    study = load(Study, study_id)
    comparisons = _ready(study).recording_comparisons or not_found()
    comparison = comparisons[_one_of("by", list(comparisons))]
    name = _asked_figure(comparison.points)
    drawing = plotting.contrast_drawing(comparison, comparison.contrasts(), name)
    return download([plotting.render(*drawing, extension)], f"{study.name}-{name}.{extension}")


def _ready(study: Study) -> StudyResults:
    found = (cache := ResultCache(study)).request()
    db.session.commit()
    return not_found() if isinstance(found, Job) else StudyResults(found, cache.plan)


def _asked_of_trials(results: StudyResults) -> tuple[StudyResults, str, str]:
    """Return the results, comparison and measure that the URL asks for.

    A choice that no longer exists, as after a change of the settings, falls back to the default.
    """
    if (subject := request.args.get("subject", "")) in results.subjects:
        results = results.only("subject", subject)
    by = _one_of("by", results.report.comparable or ["condition"])
    return results, by, _one_of("measure", results.report.measures_for(by))


def _trials_view(everyone: StudyResults) -> dict[str, Any]:
    results, by, measure = _asked_of_trials(everyone)
    report = results.report
    number, pages = _page_among(len(report.conditions), TRIALS_PER_PAGE)
    comparison = report.comparison(by, [measure])
    view = {
        "results": results,
        "subject": "" if results is everyone else results.subjects[0],
        "by": by,
        "measure": measure,
        "counts": report.left_out(measure),
        "rows": results.listed_trials(measure, (number - 1) * TRIALS_PER_PAGE, TRIALS_PER_PAGE),
        "has_values": bool(comparison.points.notna().any(axis=None)),
        "page": number,
        "pages": pages,
        "titles": COMPARED,
        "causes": CAUSES,
        "outcomes": OUTCOMES,
        "limits": {"conditions": MAX_CONDITIONS, "levels": MAX_LEVELS, "rows": CONTRASTS_LISTED},
    }
    if by in report.comparable:
        planned, explored = report.contrasts(by)
        view |= {"comparison": comparison, "tests": int(planned.p.count())}
        own = planned if measure in results.plan.tested else explored
        view["contrasts"] = _records(own[own.measure == measure])
        view["planned"] = _records(planned[planned.measure != measure])
        view["explored"] = _records(explored[explored.measure != measure])
        # Time courses are stored only as sums, which cannot test one subject of many.
        if results is everyone:
            view["clusters"] = _records(report.time_contrasts(by, report.courses(by, [measure])))
    if results.plan.formula:
        try:
            tested = [name for name in report.measures if name in results.plan.tested]
            effects = report.effects(tested if measure in tested else [measure])
            view["effects"] = _records(effects[effects.measure == measure])
        except InputError as error:
            view["problem"] = str(error)
    return view


def _asked_figure(offered: Iterable[str]) -> str:
    return _one_of("figure", sorted(offered, key=lambda name: name != USUAL_FIGURE) or not_found())


def _recordings_view(results: StudyResults) -> dict[str, Any]:
    summary, comparisons = results.recording_summary, results.recording_comparisons
    measures = [c.name for c in FIGURES if summary[c.name].notna().any()] or [USUAL_FIGURE]
    measure, by = _asked_figure(measures), _one_of("by", list(comparisons) or [""])
    number, pages = _page_among(len(summary), RECORDINGS_PER_PAGE)
    listed = slice((number - 1) * RECORDINGS_PER_PAGE, number * RECORDINGS_PER_PAGE)
    ids = [result.recording_id for result in results.summarized[listed]]
    view = {
        "measures": measures,
        "measure": measure,
        "by": by,
        "rows": list(zip(ids, summary[listed].to_dict("records"), strict=True)),
        "page": number,
        "pages": pages,
        "titles": COMPARED,
        "max_levels": MAX_LEVELS,
    }
    if comparison := comparisons.get(by):
        tests = comparison.contrasts()
        view |= {
            "contrasts": _records(tests[tests.measure == measure]),
            "others": _records(tests[tests.measure != measure].sort_values("p")),
            "tests": int(tests.p.count()),
            "is_single": comparison.is_single,
            "unit": comparison.unit(measure),
        }
    return view


def _asked_of_time(study: Study, results: StudyResults) -> dict[str, Any]:
    method, visit = request.args.get("method", "femap"), request.args.get("visit") or None
    if method not in METHOD_NAMES:
        not_found()
    chosen = results.only("visit", visit) if visit else results
    groups = {result.facts["names"]["group"] for result in chosen.with_shares}
    size = min(max(SHARES_PER_PAGE // max(len(groups), 1), 1), MAX_STIMULI)
    number, pages = _page_among(len(chosen.stimuli), size)
    stimuli = chosen.stimuli[(number - 1) * size : number * size]
    comparison = compare(summary_table(chosen.summaries([method], stimuli)), list(palette(study)))
    return {
        "method": method,
        "visit": visit,
        "page": number,
        "pages": pages,
        "comparison": comparison,
    }


def _time_view(study: Study, results: StudyResults) -> dict[str, Any]:
    view = _asked_of_time(study, results)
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


def _records(table: pd.DataFrame) -> list[Any]:
    texts = table.columns.intersection(["condition", "contrast", "left_out", "note"])
    listed = table[:CONTRASTS_LISTED].astype(dict.fromkeys(texts, object))
    return list(listed.fillna(dict.fromkeys(texts, "")).itertuples())
