"""How a study's trials are cut, left out and compared. It is kept with the study."""

import hashlib
import json
from dataclasses import asdict, dataclass, field
from typing import Self

from werkzeug.datastructures import MultiDict

from engine.errors import InputError
from femap.experiment.settings import TrialSettings
from femap.experiment.trials import OUTCOMES
from femap.names import optional_name
from femap.plotting.limits import MAX_CONDITIONS
from webapp.database import db, lock_row
from webapp.studies.models import Study

COMPARED = {"condition": "Conditions", "visit": "Visits", "group": "Groups"}
MAX_NAME, MAX_MEASURES = 1000, 500


@dataclass(frozen=True)
class StudySettings:
    """The library's options, and the rule that needs the app's quality reports.

    Attributes:
        trials: without `measures`, since the app cuts every one.
        condition: the column of the trial table that is compared.
        conditions: the only values of it that are compared. Empty for all.
        tested: the measures of the contrasts, which are corrected together. Empty for all.
        references: by each of `COMPARED`, the level that was chosen.
    """

    trials: TrialSettings = field(default_factory=TrialSettings)
    skip_poor_quality: bool = False
    condition: str = "stimulus"
    conditions: list[str] = field(default_factory=list)
    outcome: str = "change"
    tested: list[str] = field(default_factory=list)
    references: dict[str, str] = field(default_factory=dict)
    relative: bool = False

    @classmethod
    def of(cls, study: Study) -> Self:
        stored = dict(study.trial_settings or {})
        return cls(TrialSettings(**stored.pop("trials", {})), **stored)

    @classmethod
    def parse(cls, form: MultiDict[str, str]) -> Self:
        usable = _number(form, "min_usable", "usable share")
        if usable is not None and not 1 <= usable <= 100:
            raise InputError("The usable share must be from 1 to 100%.")
        baseline = _number(form, "baseline", "baseline")
        trials = TrialSettings(
            baseline=TrialSettings.baseline if baseline is None else baseline,
            window=(_number(form, "start", "start") or 0.0, _number(form, "end", "end")),
            skip_speech="skip_speech" in form,
            max_turn=_number(form, "max_turn", "largest turn"),
            min_usable=TrialSettings.min_usable if usable is None else usable / 100,
        )
        conditions = _names(form.get("conditions", "").splitlines(), "condition", MAX_CONDITIONS)
        if (outcome := form.get("outcome", cls.outcome)) not in OUTCOMES:
            raise InputError(f"The outcome must be one of {', '.join(OUTCOMES)}.")
        references = {by: _name(form.get(f"reference_{by}"), "reference") for by in COMPARED}
        return cls(
            trials,
            "skip_poor_quality" in form,
            _name(form.get("condition"), "condition's column") or cls.condition,
            conditions,
            outcome,
            _names(form.getlist("tested"), "measure", MAX_MEASURES),
            {by: level for by, level in references.items() if level},
            "relative" in form,
        )

    @property
    def fingerprint(self) -> str:
        return digest(asdict(self))

    @property
    def of_cutting(self) -> str:
        """Changes with each setting that a recording's stored result depends on."""
        return digest(
            [asdict(self.trials), self.skip_poor_quality, self.condition, self.conditions]
        )


def save_settings(study: Study, form: MultiDict[str, str]) -> None:
    """The form's `was_settings` is the fingerprint of those that it showed."""
    new = StudySettings.parse(form)
    lock_row("study", study.id)
    db.session.refresh(study)
    stored = StudySettings.of(study).fingerprint
    if stored not in (form.get("was_settings", stored), new.fingerprint):
        raise InputError(
            "Someone has changed the settings since you opened this page, so nothing was saved. "
            "Reload it, and make your change again if it still holds."
        )
    study.trial_settings = asdict(new)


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
