"""A study's plan of analysis, which is kept with the study, and its forms."""

import hashlib
import json
from dataclasses import asdict, replace

from werkzeug.datastructures import MultiDict

from engine.errors import InputError
from femap.experiment import INTENSITY_OF, MAX_FORMULA, OUTCOMES, StudyPlan, TrialSettings
from femap.names import optional_name
from femap.plotting.limits import MAX_CONDITIONS
from webapp.database import db, lock_row
from webapp.studies.models import Study

COMPARED = {"condition": "Conditions", "visit": "Visits", "group": "Groups"}
MAX_NAME, MAX_MEASURES = 1000, 500


def plan_of(study: Study) -> StudyPlan:
    stored = dict(study.trial_settings or {})
    return StudyPlan(TrialSettings(**stored.pop("trials", {})), **stored)


def fingerprint(plan: StudyPlan) -> str:
    return digest(asdict(plan))


def save_settings(study: Study, form: MultiDict[str, str]) -> None:
    """Save the form's `part` of the analysis plan, or all of it.

    The field `was_settings` is the fingerprint of the plan that the page showed. Raise if someone
    has changed that since.
    """
    lock_row("study", study.id)
    db.session.refresh(study)
    new = stored = plan_of(study)
    part = form.get("part")
    if part in (None, "trials"):
        new = _with_trial_settings(new, form)
    if part in (None, "planned"):
        new = replace(new, tested=_names(form.getlist("tested"), "measure", MAX_MEASURES))
    if "formula" in form:
        new = replace(new, formula=optional_name(form["formula"], "formula", MAX_FORMULA) or "")
    if fingerprint(stored) not in (form.get("was_settings", fingerprint(stored)), fingerprint(new)):
        raise InputError(
            "Someone has changed the settings since you opened this page, so nothing was saved. "
            "Reload it, and make your change again if it still holds."
        )
    study.trial_settings = asdict(new)


def rename_in_plan(study: Study, old: str, new: str) -> None:
    """Keep a label's intensity among the planned measures under its new name."""
    plan, before, after = plan_of(study), INTENSITY_OF + old, INTENSITY_OF + new
    if before in plan.tested:
        tested = dict.fromkeys(after if name == before else name for name in plan.tested)
        study.trial_settings = asdict(replace(plan, tested=list(tested)))


def _with_trial_settings(plan: StudyPlan, form: MultiDict[str, str]) -> StudyPlan:
    usable = _number(form, "min_usable", "usable share")
    if usable is not None and not 1 <= usable <= 100:
        raise InputError("The usable share must be from 1 to 100%.")
    baseline = _number(form, "baseline", "baseline")
    if (outcome := form.get("outcome", StudyPlan.outcome)) not in OUTCOMES:
        raise InputError(f"The outcome must be one of {', '.join(OUTCOMES)}.")
    references = {by: _name(form.get(f"reference_{by}"), "reference") for by in COMPARED}
    return replace(
        plan,
        trials=TrialSettings(
            baseline=TrialSettings.baseline if baseline is None else baseline,
            window=(_number(form, "start", "start") or 0.0, _number(form, "end", "end")),
            skip_speech="skip_speech" in form,
            max_turn=_number(form, "max_turn", "largest turn"),
            min_usable=TrialSettings.min_usable if usable is None else usable / 100,
        ),
        skip_poor_quality="skip_poor_quality" in form,
        condition=_name(form.get("condition"), "condition's column") or StudyPlan.condition,
        conditions=_names(form.get("conditions", "").splitlines(), "condition", MAX_CONDITIONS),
        outcome=outcome,
        references={by: level for by, level in references.items() if level},
        relative="relative" in form,
    )


def digest(value: object) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()[:24]


def _number(form: MultiDict[str, str], name: str, what: str) -> float | None:
    text = form.get(name, "").strip()
    try:
        return float(text.replace(",", ".")) if text else None
    except ValueError:
        raise InputError(f"The {what} “{text[:20]}” is not a number.") from None


def _name(text: str | None, what: str) -> str | None:
    return optional_name(text, what, MAX_NAME)


def _names(texts: list[str], what: str, most: int) -> list[str]:
    names = list(dict.fromkeys(filter(None, (_name(text, what) for text in texts))))
    if len(names) > most:
        raise InputError(f"Name at most {most} {what}s, not {len(names)}.")
    return names
