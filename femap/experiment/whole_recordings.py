"""Comparing groups or visits on the summaries of whole recordings, with no events."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from engine.errors import InputError
from femap.experiment.settings import as_names
from femap.experiment.trials import check_subjects
from femap.recording_rows import numbers
from femap.recording_summary import FIGURES

SUMMARY_OUTCOME = "summary"
USUAL_FIGURE = "amplitude_mean"
"""The figure shown by default: how much a face moves, which compares without a rest."""


def is_summary(rows: object) -> bool:
    """Return whether `rows` is a table as `summarize` gives."""
    return isinstance(rows, pd.DataFrame) and "usable_s" in rows and "trial" not in rows


def pivot_summary(
    summary: pd.DataFrame, by: str, measures: Sequence[str] | None
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Return the columns that name each recording, and its figures.

    By default, every figure that any recording has is returned.
    """
    if lacking := [name for name in ("subject", by) if name not in summary]:
        raise InputError(
            f"The summary has no column {' or '.join(lacking)}. It needs `subject`, and the "
            "column that `by` names, such as `group` or `visit`. Add what it lacks."
        )
    check_subjects(about := summary.reset_index(drop=True))
    offered = [column.name for column in FIGURES if column.name in summary]
    chosen = offered if measures is None else as_names(measures)
    if unknown := [name for name in chosen if name not in summary]:
        raise InputError(
            f"The summary has no figure {', '.join(unknown)}. Its figures have names such as "
            "au12_mean, au12_per_minute and blinks_per_minute."
        )
    values = pd.DataFrame({name: numbers(about, name) for name in chosen})
    if measures is None:
        values = values.loc[:, np.isfinite(values).any()]
    return about, values
