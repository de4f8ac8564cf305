"""The levels of a factor: their order, and whether they are compared between people."""

import re
from collections.abc import Iterable, Sequence

import pandas as pd

from engine.errors import InputError
from femap.interactive import warn

_STAGES = [
    r"^(control|neutral|baseline|placebo|sham|healthy)|\bbefore\b"
    r"|\bpre(test|treat\w*|op\w*|train\w*|interv\w*|scan)?\b",
    r"\bmid|\bduring\b",
    r"\bpost(test|treat\w*|op\w*|train\w*|interv\w*|scan)?\b|\bafter\b",
    r"\bfollow ?up\b",
]
"""Patterns for names that have a natural order. Other names sort after the first pattern's."""


def in_order(names: Iterable[str]) -> list[str]:
    """Return the distinct names in natural order: control first, pre before post, 2 before 10."""
    distinct = pd.Series(names, dtype=object).unique()
    folded = {name.casefold() for name in distinct}

    def key(name: str) -> tuple[float, str]:
        own = name.casefold()
        words = re.sub(r"[\W_\d]+", " ", own)
        stage = next((n for n, stage in enumerate(_STAGES) if re.search(stage, words)), 0.5)
        if "pre" in own and own.replace("pre", "post", 1) in folded:
            stage = 0
        return stage, re.sub(r"\d+", lambda digits: digits[0].zfill(12), own)

    return sorted(distinct, key=key)


def is_between(subjects: pd.Series, levels: pd.Series) -> bool:
    """Return whether a factor varies between subjects, most of whom have only one level."""
    counts = levels.groupby(subjects).nunique()
    return len(counts) > 1 and levels.nunique() > 1 and bool((counts == 1).mean() > 0.5)


def check_levels(levels: Sequence[str], by: str, reference: str | None) -> None:
    """Raise unless there are two levels or more, with any `reference` among them."""
    if len(levels) < 2:
        raise InputError(f"A contrast needs two levels of {by}, and there are {len(levels)}.")
    if reference is not None and str(reference) not in levels:
        raise InputError(f"There is no {by} “{reference}”, only {', '.join(levels[:20])}.")


def check_equal_windows(about: pd.DataFrame, levels: pd.Series, outcome: str) -> None:
    """Raise if peaks were sought for longer in one level, where chance alone makes them higher."""
    if outcome != "change" and "peak_until_s" in about:
        means = about.peak_until_s.groupby(levels).mean()
        if means.max() > 1.1 * means.min():
            raise InputError(
                f"Peaks were sought for {means.min():.3g} s in {means.idxmin()} and for "
                f"{means.max():.3g} s in {means.idxmax()}, so they do not compare. Cut all trials "
                f"with `peak_until={about.peak_until_s.min():g}`."
            )


def report_dropped(measures: Sequence[str], were_asked_for: bool) -> None:
    """Warn of measures that do not compare between people, or raise if they were asked for."""
    if measures:
        message = (
            f"Between people, {', '.join(measures)} cannot be compared, being relative to each "
            "person's own apex. Use amplitude, pass `apex_sizes` to scale a label's intensity, or "
            "pass `relative=True`."
        )
        if were_asked_for:
            raise InputError(message)
        warn(message)
