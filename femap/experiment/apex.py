"""How large each person's posed expressions are, which makes their intensities comparable."""

from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from engine.errors import InputError
from engine.labels import NEUTRAL
from femap.analysis import LABEL, SUBJECT
from femap.columns import Column, table
from femap.experiment.settings import INTENSITY_OF, is_relative, unit_of

if TYPE_CHECKING:
    from femap.model import Model

APEX_SIZES = [
    *(SUBJECT, LABEL),
    Column("apex_size", "number", "The amplitude of the calibration's apex frames.", "face widths"),
]


def apex_sizes(models: "Model | Iterable[Model]") -> pd.DataFrame:
    """Return how large each person's posed expressions are, from their models.

    An intensity is relative to one person's own apex, the height of an expression. Pass this table
    to `contrasts` or `effects` to compare intensities between people.

    Args:
        models: a `Model` or several, each calibrated with a `subject`.

    Returns:
        A row for each `subject` and `label`. `apex_size` is the `amplitude` of the label's apex
        frames, in face widths.
    """
    listed = models if isinstance(models, Iterable) else [models]
    return apex_table((m.subject, sizes_by_label(m.trained_categories)) for m in listed)


def apex_table(subjects: Iterable[tuple[str | None, Mapping[str, float]]]) -> pd.DataFrame:
    """Return the table of `apex_sizes`, given each subject's code and `sizes_by_label`."""
    rows = [
        {"subject": code, "label": label, "apex_size": size}
        for code, sizes in subjects
        for label, size in sizes.items()
    ]
    return table(APEX_SIZES, rows)


def unit_when(measure: str, outcome: str, is_scaled: bool) -> str:
    """Return the unit of a measure's outcome, with or without its `scales`."""
    if outcome == "latency_s":
        return "s"
    return unit_of("amplitude" if is_scaled and is_relative(measure) else measure)


def sizes_by_label(categories: Sequence[Mapping[str, Any]]) -> dict[str, float]:
    """Return the mean amplitude of each label's categories, where they have one."""
    sized = [c for c in categories if c["label"] != NEUTRAL and c["amplitude"] is not None]
    by_label = {c["label"]: [o for o in sized if o["label"] == c["label"]] for c in sized}
    return {
        label: float(np.average([c["amplitude"] for c in own], weights=[c["frames"] for c in own]))
        for label, own in by_label.items()
    }


def scales(
    subjects: pd.Series, measures: Sequence[str], sizes: pd.DataFrame | None
) -> pd.DataFrame:
    """Return, for each of `subjects`, the factor that makes each measure compare between people.

    A label's intensity is scaled to face widths. It has no column if no size is known, and nor do
    `valence` and `intensity`, which mix labels.
    """
    if sizes is not None and (
        not {c.name for c in APEX_SIZES} <= set(sizes)
        or sizes.duplicated(["subject", "label"]).any()
    ):
        raise InputError(
            "The apex sizes must have the columns subject, label and apex_size, and one row for "
            "each subject and label. Pass `subject` to `calibrate`."
        )
    factors: dict[str, Any] = {}
    for measure in measures:
        if not is_relative(measure):
            factors[measure] = 1.0
        elif sizes is not None and len(own := sizes[INTENSITY_OF + sizes.label == measure]):
            by_subject = dict(zip(own.subject.astype(str), own.apex_size, strict=True))
            factors[measure] = subjects.map(by_subject).astype(float)
    return pd.DataFrame(factors, subjects.index)
