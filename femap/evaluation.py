"""How well a calibration's labels are recognised in frames that were held out of training."""

import pandas as pd

from engine import evaluation
from engine.errors import InputError
from engine.predictions import METHODS
from engine.presets import DEFAULT_PRESET, DEFAULT_SEED
from femap.analysis import LABEL, METHOD, SUBJECT
from femap.columns import Column, share, table
from femap.discovery import discover
from femap.interactive import one_thread, progress_bar
from femap.manifest import Recordings
from femap.notes import TOO_LITTLE

RECALLS = [
    *(SUBJECT, METHOD, LABEL),
    share("recall", "The share of the label's held-out frames that got it, and were familiar."),
    share("ci_low", "The lower end of its 95% interval, in which a take counts once."),
    share("ci_high", "The upper end of that interval."),
    Column("frames", "integer", "How many were scored."),
    Column("takes", "integer", "The takes that they come from; for neutral, stretches of rest."),
]


def evaluate(
    recordings: Recordings,
    *,
    subject: str | None = None,
    preset: str = DEFAULT_PRESET,
    seed: int = DEFAULT_SEED,
    confirmed: bool = False,
) -> pd.DataFrame:
    """Return how well each method recognises each label in frames held out of training.

    The arguments are those of `calibrate`. Whole recordings or repetitions are held out, and each
    fold makes its own features, categories and recognisers from the rest.

    Returns:
        A row for each method and label, with its `recall` and a 95% interval from `ci_low` to
        `ci_high`. The mean of a method's recalls is its balanced accuracy.
    """
    read = discover(recordings, subject=subject, preset=preset, seed=seed, confirmed=confirmed)
    with read, one_thread():
        found = read.tree
        labels = found.train(read.accepted_suggestions()).labels
        kept = [(c.frames, x, x) for c in found.categories if (x := found.suggestions[c.name])]
        everything = [category.frames for category in found.categories]
        labelling = evaluation.Labelling.of(labels, len(found.calibration), kept, everything)
        inputs = evaluation.TrainingInputs(found.calibration, labelling, found.preset, found.seed)
        with progress_bar("Testing on held-out frames") as progress:
            held_out = evaluation.evaluate(inputs, {}, progress)
    if held_out is None:
        raise InputError(TOO_LITTLE)
    rows = [
        {"subject": read.subject, "method": method, "label": label, "recall": recall}
        | dict(zip(("ci_low", "ci_high"), score["recall_interval"][label], strict=True))
        | {"frames": held_out.design["frames_by_label"][label]}
        | {"takes": score["takes_by_label"][label]}
        for method, score in held_out.scores.items()
        if method in METHODS
        for label, recall in score["recall"].items()
    ]
    return table(RECALLS, rows)
