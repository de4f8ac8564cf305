"""A subject's group and consent."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import asdict, dataclass, fields, replace
from datetime import date, datetime
from typing import Self

from engine.errors import InputError
from femap.names import optional_name, speller
from webapp.pages import merged
from webapp.subjects.models import Subject
from webapp.subjects.service import begin_change, subjects_of

# Dates such as 03/04/2027 are refused: that is in March in some countries and in April in others.
_DATES = (
    "%Y-%m-%d",
    "%Y-%m-%d %H:%M:%S",
    "%Y/%m/%d",
    "%d.%m.%Y",
    "%d %B %Y",
    "%d %b %Y",
    "%d-%b-%Y",
    "%B %d, %Y",
    "%b %d, %Y",
)


@dataclass(frozen=True)
class Details:
    group: str | None = None
    consent_date: date | None = None
    consent_scope: str | None = None
    keep_until: date | None = None

    @classmethod
    def parse(cls, typed: Mapping[str, str]) -> Self:
        details = cls(
            group=optional_name(typed.get("group"), "group", 60),
            consent_date=_date(typed.get("consent_date", ""), "consent's date"),
            consent_scope=optional_name(typed.get("consent_scope"), "consent's scope", 500),
            keep_until=_date(typed.get("keep_until", ""), "keep-until date"),
        )
        details._check_dates()
        return details

    @classmethod
    def of(cls, subject: Subject) -> Self:
        return cls(**{field.name: getattr(subject, field.name) for field in fields(cls)})

    def completed_by(self, other: "Details") -> Self:
        """Return these details with their gaps filled from `other`. Raise if the two conflict."""
        values = asdict(self)
        for name, value in asdict(other).items():
            if value and values[name] and str(value).casefold() != str(values[name]).casefold():
                raise InputError(
                    f"The subject's {name.replace('_', ' ')} is “{values[name]}” already, "
                    f"not “{value}”."
                )
            values[name] = values[name] or value
        completed = type(self)(**values)
        if (completed.consent_date, completed.keep_until) != (self.consent_date, self.keep_until):
            completed._check_dates()
        return completed

    def _check_dates(self) -> None:
        if self.consent_date and self.keep_until and self.keep_until < self.consent_date:
            raise InputError(
                f"The keep-until date lies before the consent's date: {self.keep_until} is "
                f"before {self.consent_date}."
            )


def _date(text: str, what: str) -> date | None:
    if not text.strip():
        return None
    for form in _DATES:
        with suppress(ValueError):
            return datetime.strptime(text.strip(), form).date()
    raise InputError(f"The {what} “{text}” is not clear. Write it as year-month-day: 2027-03-31.")


def edit_details(subject: Subject, form: Mapping[str, str]) -> None:
    """Save what the sender has changed, and keep what others have saved in the meantime."""
    begin_change(subject.id)
    set_details(subject, Details.parse(merged(form, asdict(Details.of(subject)))))


def complete_details(subject: Subject, details: Details) -> None:
    begin_change(subject.id)
    set_details(subject, Details.of(subject).completed_by(details))


def set_details(subject: Subject, details: Details) -> None:
    if details.group and details.group != subject.group:
        spell = speller(other.group for other in subjects_of(subject.study) if other is not subject)
        details = replace(details, group=spell(details.group))
    for name, value in asdict(details).items():
        setattr(subject, name, value)
