"""Laying out a table of `sides` over visits, for the figure and the page alike."""

import re

import pandas as pd

from femap.exercises import EXERCISES
from femap.experiment import in_order
from femap.experiment.trials import text_of

_DAYS = {"d": 1, "w": 7, "m": 30.4, "y": 365}
_UNIT = r"(d|days?|w|wks?|weeks?|m|mos?|months?|y|yrs?|years?)"
_ELAPSED = re.compile(rf"(?:{_UNIT}[\W_]*(\d+)|(\d+)[\W_]*{_UNIT})", re.I)


def over_visits(sides: pd.DataFrame) -> pd.DataFrame:
    """Add the ordered columns `panel` and `occasion`, which together identify a person's row.

    A panel is an exercise. Its names at different visits are one panel, unless one visit has two
    names, such as a gentle and a tight closure. An occasion is a visit, or a recording where a
    visit has the same exercise in several.
    """
    names = sides.reindex(columns=["subject", "face", "visit", "recording", "exercise", "measure"])
    names = names.map(lambda name: text_of(name) or "")
    variants = names.groupby(["subject", "face", "visit", "measure"]).exercise.transform("nunique")
    usual = names.measure.map({exercise.unit: exercise.name for exercise in EXERCISES})
    panel = names.exercise.where((variants > 1).groupby(names.measure).transform("any"), usual)
    twice = names.assign(panel=panel).duplicated(["subject", "face", "visit", "panel"], keep=False)
    by_recording = twice.groupby(names.visit).transform("any")
    both = (names.visit + ", " + names.recording).str.removeprefix(", ")
    occasion = both.where(by_recording, names.visit).replace("", "no visit")
    occasions = [
        o for visit in _in_time(names.visit) for o in in_order(occasion[names.visit == visit])
    ]
    panels = [p for each in EXERCISES for p in in_order(panel[names.measure == each.unit])]
    return sides.assign(
        panel=pd.Categorical(panel, list(dict.fromkeys(panels)), ordered=True),
        occasion=pd.Categorical(occasion, list(dict.fromkeys(occasions)), ordered=True),
    ).sort_values(["occasion", "panel"])


def _in_time(visits: pd.Series) -> list[str]:
    """Return the visits as `in_order` does, but with week 6 before month 3."""
    ordered, days = in_order(visits), {}
    for visit in ordered:
        if found := _ELAPSED.fullmatch(visit):
            days[visit] = _DAYS[(found[1] or found[4])[0].lower()] * int(found[2] or found[3])
    timed = iter(sorted(days, key=days.__getitem__))
    return [next(timed) if visit in days else visit for visit in ordered]
