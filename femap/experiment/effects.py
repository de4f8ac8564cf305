"""The effects of factors within and between subjects, of their interactions, and of covariates."""

import re
from collections.abc import Iterator, Mapping, Sequence
from functools import reduce
from itertools import product
from typing import Any

import numpy as np
import pandas as pd

from engine.contrasts import holm
from engine.effects import RepeatedMeasuresModel
from engine.errors import InputError
from engine.types import FloatArray
from femap.columns import Column, table
from femap.experiment.apex import scales, unit_when
from femap.experiment.contrasts import LEFT_OUT, OUTCOME, UNIT, number
from femap.experiment.levels import (
    check_equal_windows,
    check_levels,
    in_order,
    is_between,
    report_dropped,
)
from femap.experiment.trials import MEASURE, NAMES, as_text, pivot_trials

MAX_COLUMNS, MAX_COEFFICIENTS = 8, 100
MAX_FORMULA = 500  # characters
_UNTESTED = "A level rests on one subject alone, or the values do not differ."

EFFECTS = [
    MEASURE,
    Column(
        "term",
        "text",
        "A column, or several joined by colons for their interaction. A factor of three or more "
        "levels is tested as a whole, and then each level, in brackets, against its reference.",
    ),
    number(
        "estimate",
        "A level less its reference, averaged over the other factors; for a number, the change for "
        "each unit of it; for an interaction, the difference between such differences.",
    ),
    number("low", "The lower end of its 95% interval, which is not corrected."),
    number("high", "The upper end of that interval."),
    number("statistic", "F. It is empty where the subjects are too few, or do not differ.", 4),
    number("p", "Two-sided.", 10),
    number("p_holm", "Corrected by Holm's method for all terms and measures.", 10),
    number("df", "The degrees of freedom of F's numerator.", 2),
    number("df_error", "Those of its denominator.", 2),
    Column("contrast", "text", "What the estimate compares."),
    *(OUTCOME, UNIT),
    Column("n", "integer", "The subjects in the model, or a single subject's trials."),
    LEFT_OUT,
    Column("note", "text", "Why there is no test."),
]


def effects(
    trials: pd.DataFrame,
    formula: str,
    *,
    outcome: str = "change",
    measures: Sequence[str] | None = None,
    references: Mapping[str, str] | None = None,
    apex_sizes: pd.DataFrame | None = None,
    relative: bool = False,
) -> pd.DataFrame:
    """Estimate and test each term of a formula, for each measure of a trial table.

    Everyone with a value counts, and the tests allow for people who differ in their slopes. A
    balanced design gives the F of a repeated-measures ANOVA.

    Args:
        trials: the table that `trials` returns.
        formula: its columns, as in `"group * stimulus + rating"`. `a * b` is `a + b + a:b`. A
            column of numbers is a covariate, unless it is written as `C(block)`.
        references: the level that the others are compared with, by column.
        outcome, measures, apex_sizes, relative: as in `contrasts`.

    Returns:
        A row for each measure and `term`, with its `estimate`, a 95% interval from `low` to `high`,
        the F `statistic` and `p`. `p_holm` is corrected for all terms and measures.
    """
    about, values = pivot_trials(trials, outcome, measures)
    for name, level in (references or {}).items():
        check_levels(in_order(as_text(about[name]).dropna()) if name in about else [], name, level)
    found = fit_effects(about, values, formula, outcome, references or {}, apex_sizes, relative)
    dropped = [str(name) for name in values if name not in set(found.measure)]
    report_dropped(dropped, measures is not None or found.empty)
    return found


def fit_effects(
    about: pd.DataFrame,
    values: pd.DataFrame,
    formula: str,
    outcome: str,
    references: Mapping[str, str],
    apex_sizes: pd.DataFrame | None,
    relative: bool,
) -> pd.DataFrame:
    """Fit a formula to each measure, and return the table of `effects`.

    `about` names each trial, and `values` has its `outcome`, with a column for each measure.
    """
    terms, as_factors = parse_formula(formula, list(map(str, about)))
    subjects, columns = as_text(about.subject).fillna(""), {}
    for name in dict.fromkeys(name for term in terms for name in term):
        is_factor = name in (*as_factors, *NAMES, "stimulus")
        columns[name] = as_text(about[name]) if is_factor else _numbers_or_levels(about[name])
        if columns[name].dtype != float:
            check_equal_windows(about, columns[name], outcome)
    is_scaled = not relative and outcome != "latency_s"
    if is_scaled := is_scaled and any(is_between(subjects, each) for each in columns.values()):
        factors = scales(subjects, list(values), apex_sizes)
        values = values[list(factors)] * factors
    predictors, rows, errors = pd.DataFrame(columns), [], []
    is_complete = predictors.notna().all(axis=1)
    if not is_complete.any():
        raise InputError(f"No trial has a value in each of {', '.join(columns)}.")
    for measure, y in values.items():
        kept = is_complete & np.isfinite(y)
        own = subjects[kept]
        named = {"measure": measure, "outcome": outcome}
        named["unit"] = unit_when(str(measure), outcome, is_scaled)
        named["left_out"] = (
            ", ".join(in_order(list({*subjects.unique()} - {*own.unique()}))) or None
        )
        try:
            rows += [named | row for row in _fit(predictors[kept], y[kept], own, terms, references)]
        except InputError as error:  # one measure's missing values must not cost the others' tests
            errors.append(error)
            rows += [named | {"term": ":".join(term), "note": str(error)} for term in terms]
    if errors and len(errors) == values.shape[1]:
        raise errors[0]
    found = table(EFFECTS, rows)
    found["note"] = found.note.astype(object).mask(found.p.isna() & found.note.isna(), _UNTESTED)
    is_term = found.term.isin([":".join(term) for term in terms])
    return found.assign(p_holm=holm(found.p.where(is_term).to_numpy()))


def parse_formula(formula: str, columns: Sequence[str]) -> tuple[list[tuple[str, ...]], set[str]]:
    """Return a formula's terms, each as its columns, and the columns that it makes factors.

    Nothing in it is run. A column's name may have spaces or dots.
    """
    from patsy import ModelDesc, PatsyError

    if not isinstance(formula, str) or not 0 < len(formula.strip()) <= MAX_FORMULA:
        raise InputError("Give a formula of the trial table's columns, such as group * stimulus.")
    known = "|".join(map(re.escape, sorted(columns, key=len, reverse=True)))
    used, as_factors = list[str](), set[str]()

    def stand_in(found: re.Match[str]) -> str:
        used.append(name := found[1] or found[2])
        as_factors.update(filter(None, [found[1]]))
        return f"\0{used.index(name)}"

    pattern = rf"(?<![\w.])(?:C\(\s*`?({known})`?\s*\)|`?({known})`?(?![\w.]))"
    plain = re.sub(pattern, stand_in, formula.rpartition("~")[2].replace("\0", ""))
    if unknown := re.search(r"[^\s+*:()\0-][^+*:()\0]*", re.sub(r"\0\d+", "\0", plain)):
        raise InputError(
            f"The formula has “{unknown[0].strip()[:40]}”, which is no column of the trials. "
            f"They have: {', '.join(columns[:30])}."
        )
    if len(set(used)) > MAX_COLUMNS:
        raise InputError(f"A formula can have {MAX_COLUMNS} columns, not {len(set(used))}.")
    try:
        parsed = ModelDesc.from_formula(plain.replace("\0", "x")).rhs_termlist
        terms = [tuple(used[int(f.code[1:])] for f in term.factors) for term in parsed]
    except (PatsyError, ValueError):
        terms = []
    if not any(terms):
        raise InputError(f"The formula “{formula}” cannot be read. Join columns by +, * or :.")
    return sorted(filter(None, terms), key=len), as_factors


def _numbers_or_levels(values: pd.Series) -> pd.Series:
    """Return a column as numbers if it has only those, and as text if it has few or none."""
    texts = as_text(values)
    numbers = pd.to_numeric(texts, errors="coerce").astype(float)
    others = texts[numbers.isna()].dropna()
    if others.empty:
        return numbers.where(np.isfinite(numbers))
    if numbers.nunique() > max(2, others.nunique()):
        raise InputError(
            f"{values.name} holds numbers, but also “{others.iloc[0][:40]}”. Empty such cells, or "
            f"write C({values.name}) to make each value a level."
        )
    return texts


def _fit(
    predictors: pd.DataFrame,
    y: pd.Series,
    subjects: pd.Series,
    terms: Sequence[tuple[str, ...]],
    references: Mapping[str, str],
) -> Iterator[dict[str, Any]]:
    """Yield the rows of one measure."""
    coded = {str(name): _code(own, references.get(str(name))) for name, own in predictors.items()}
    if sum(np.prod([len(coded[name]) for name in term]) for term in terms) > MAX_COEFFICIENTS:
        raise InputError(f"The formula has more than {MAX_COEFFICIENTS} effects. Use fewer levels.")
    design, parts = list[FloatArray]([np.ones(len(y))]), {}
    for term in terms:
        parts[term] = list(product(*(coded[name] for name in term)))
        for keys in parts[term]:
            design.append(
                reduce(np.multiply, (coded[n][k] for n, k in zip(term, keys, strict=True)))
            )
    matrix = np.column_stack(design)
    sizes = np.sqrt(np.square(matrix).mean(axis=0)).clip(1e-12)
    matrix /= sizes
    _check_rank(matrix, [term for term in terms for _ in parts[term]])

    units = subjects.factorize()[0] if subjects.nunique() > 1 else np.arange(len(y))
    factors = [own for _, own in predictors.items() if own.dtype != float]
    # Each of a subject's cells weighs the same, however many trials it has.
    weights = 1 / y.groupby([units, *factors]).transform("size").to_numpy()
    order = np.argsort(units, kind="stable")
    model = RepeatedMeasuresModel(matrix[order], y.to_numpy()[order], units[order], weights[order])
    first, count = 1, {"n": units.max() + 1}
    for term in terms:
        columns = list(range(first, first := first + len(parts[term])))
        if columns[1:]:
            yield count | {"term": ":".join(term)} | model.test(columns)._asdict()
        for column, keys in zip(columns, parts[term], strict=True):
            names = [
                f"{name}[{level}]" if len(coded[name]) > 1 else name
                for name, (level, _) in zip(term, keys, strict=True)
            ]
            said = [
                f"{level} − {other}" if other else f"each unit of {level}" for level, other in keys
            ]
            said = [f"({each})" for each in said] if said[1:] else said
            found = model.test([column])._asdict()
            found |= {name: found[name] / sizes[column] for name in ("estimate", "low", "high")}
            yield count | {"term": ":".join(names), "contrast": " × ".join(said)} | found


def _code(values: pd.Series, reference: str | None) -> dict[tuple[str, str], FloatArray]:
    """Return a predictor's centred columns, by level and reference."""
    if values.nunique() < 2:
        raise InputError(f"The trials have only one value of {values.name}, so it has no effect.")
    if values.dtype == float:
        return {(str(values.name), ""): (values - values.mean()).to_numpy()}
    if values.nunique() > MAX_COEFFICIENTS:
        raise InputError(f"{values.name} has more than {MAX_COEFFICIENTS} levels.")
    levels = in_order(values)
    reference = str(reference) if str(reference) in levels else levels[0]
    others = (level for level in levels if level != reference)
    return {(level, reference): (values == level).to_numpy() - 1 / len(levels) for level in others}


def _check_rank(design: FloatArray, terms: Sequence[tuple[str, ...]]) -> None:
    gram = design.T @ design / len(design)
    for size, term in enumerate(terms, 2):
        if np.linalg.eigvalsh(gram[:size, :size])[0] < 1e-10:
            raise InputError(
                f"{':'.join(term)} cannot be told from the terms before it, since some "
                "combination of levels has no trials. Leave it out of the formula."
            )
