"""`Trials`: each measure's baseline, change, peak and latency at each stimulus."""

import json
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import chain
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from engine import archive
from engine.errors import InputError
from femap.analysis import RECORDING, SUBJECT
from femap.columns import Column, share
from femap.experiment.settings import OUTCOMES, as_names
from femap.summaries import GROUP, VISIT

CAUSES = {
    "face": "too little usable face",
    "baseline": "too little usable face in the baseline",
    "unfamiliar": "an expression that the model was not taught",
    "offset": "lying outside the recording, as all its markers do (is its offset set?)",
    "before_start": "a window or baseline that begins before the recording",
    "after_end": "running past the recording's end",
    "window": "a marker that ends before the response window starts",
    "overlap": "having no pause between stimuli to take a baseline from",
    "speech": "speech",
    "turn": "a turned head",
    "doubted": "seeming to show someone else",
    "quality": "poor quality",
    "unmeasured": "lacking the measures that the rules need",
}
"""Why a trial can be missing."""

NAMES = ("subject", "group", "visit", "recording")
MEASURE = Column("measure", "text", "The name of a column of the frame or measures table.")
_OWN_UNIT = "the measure's"
VALUES = [
    Column("baseline", "number", "The mean over the baseline before the onset.", _OWN_UNIT, 6),
    Column("change", "number", "The mean in the response window, less the baseline.", _OWN_UNIT, 6),
    Column(
        "peak",
        "number",
        "The largest mean over 0.3 s, less the baseline. For a measure that can fall, the largest "
        "change either way.",
        *(_OWN_UNIT, 6),
    ),
    Column("latency_s", "number", "From the onset to half of the peak, if there is one.", "s"),
    share("usable_share", "The share of the response window with a value that counts."),
]
_CAUSES_LISTED = "; ".join(f"{name}, for {phrase}" for name, phrase in CAUSES.items())
TRIALS = [
    *(SUBJECT, GROUP, VISIT, RECORDING),
    Column("trial", "integer", "The trial's number in its recording, from 1, by onset."),
    Column("stimulus", "text", "The marker's name."),
    Column("onset_s", "number", "The onset on the recording's clock.", "s", decimals=3),
    *(MEASURE, *VALUES),
    Column("left_out", "text", f"Why the values are missing: {_CAUSES_LISTED}."),
    Column("peak_until_s", "number", "How long after the onset the peak was sought.", "s", 3),
    Column("baseline_moved", "logical", "Whether an earlier stimulus shortened or moved it."),
]


@dataclass(frozen=True)
class RecordingTrials:
    """One recording's trials.

    Attributes:
        names: its subject, group, visit and recording.
        about: the columns that describe each trial, including its event's further columns.
        frames_left_out: how many usable frames of windows and baselines each rule left out.
        values: (trials, measures) by column. `left_out` counts `CAUSES` from 1, with 0 for none.
    """

    names: Mapping[str, Any]
    about: Mapping[str, list[Any]]
    measures: list[str]
    frames_left_out: Mapping[str, int]
    values: Mapping[str, NDArray[Any]]

    def __len__(self) -> int:
        return len(self.about["trial"])

    def row(self, trial: int, measure: str) -> dict[str, Any]:
        """Return a row of the trial table, without values if the recording lacks the measure."""
        row = {**self.names, **{name: each[trial] for name, each in self.about.items()}}
        if measure in self.measures:
            row |= {name: x[trial, self.measures.index(measure)] for name, x in self.values.items()}
            row["left_out"] = [None, *CAUSES][row["left_out"]]
        return row

    def to_bytes(self) -> bytes:
        text = json.dumps([self.names, self.about, self.measures, self.frames_left_out])
        return archive.pack({"text": np.frombuffer(text.encode(), np.uint8), **self.values})

    @classmethod
    def from_bytes(cls, data: bytes, *values: str) -> Self:
        """Read it back, with only the named `values` if there are any."""
        arrays = archive.unpack(data, *(("text", *values) if values else ()))
        names, about, measures, frames_left_out = json.loads(arrays.pop("text").tobytes())
        return cls(names, about, measures, frames_left_out, arrays)


class Trials:
    """The trials of any number of recordings."""

    def __init__(self, recordings: Iterable[RecordingTrials]) -> None:
        self.recordings = list(recordings)
        self.measures = list(dict.fromkeys(m for each in self.recordings for m in each.measures))

    @cached_property
    def about(self) -> pd.DataFrame:
        """A row for each trial, with the columns that name it and its event's further ones."""
        parts = self.recordings
        names = pd.DataFrame([dict.fromkeys(NAMES) | dict(p.names) for p in parts], dtype=object)
        names = names.take(np.repeat(range(len(parts)), list(map(len, parts))))
        columns = {
            name: list(chain(*(part.about.get(name) or [None] * len(part) for part in parts)))
            for name in dict.fromkeys(name for part in parts for name in part.about)
        }
        return pd.concat([names.reset_index(drop=True), pd.DataFrame(columns)], axis=1)

    @property
    def further_columns(self) -> list[str]:
        return [name for name in self.about if name not in {column.name for column in TRIALS}]

    def of(self, name: str, measures: Sequence[str] | None = None) -> pd.DataFrame:
        """Return one value, such as `change`, with a column for each measure and NaN for gaps."""
        measures = self.measures if measures is None else measures
        found, start = np.full((len(self.about), len(measures)), np.nan), 0
        for part in self.recordings:
            own = {measure: place for place, measure in enumerate(part.measures)}
            columns = [place for place, measure in enumerate(measures) if measure in own]
            rows = slice(start, start := start + len(part))
            found[rows, columns] = part.values[name][:, [own[measures[c]] for c in columns]]
        return pd.DataFrame(found, columns=list(measures), copy=False)

    def to_data_frame(self) -> pd.DataFrame:
        """Return the trial table, with no rows for a measure that a recording lacks."""
        codes = self.of("left_out")
        rows, columns = np.nonzero(codes.notna().to_numpy())
        own = {c.name: self.of(c.name).to_numpy()[rows, columns] for c in VALUES}
        own["measure"] = codes.columns.to_numpy(object)[columns]
        own["left_out"] = np.array([None, *CAUSES])[codes.to_numpy()[rows, columns].astype(int)]
        found = self.about.take(rows).reset_index(drop=True).assign(**own)
        return found[list(dict.fromkeys([*(column.name for column in TRIALS), *found]))]


def pivot_trials(
    trials: pd.DataFrame, outcome: str, measures: Sequence[str] | None, needed: Sequence[str] = ()
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Reshape a trial table to one row per trial, as `Trials.about` and `Trials.of` give it.

    Raise if it lacks one of the `needed` columns.
    """
    if outcome not in OUTCOMES:
        raise InputError(f"The outcome is “{outcome}”, but must be one of {', '.join(OUTCOMES)}.")
    needed = ["subject", "recording", "trial", "measure", outcome, *needed]
    if lacking := [name for name in needed if name not in getattr(trials, "columns", ())]:
        raise InputError(f"The trial table has no column {', '.join(map(str, lacking))}.")
    offered = trials.measure.unique().tolist()
    chosen = offered if measures is None else as_names(measures)
    if unknown := [name for name in chosen if name not in offered]:
        raise InputError(
            f"The trials have no measure {', '.join(unknown)}. They have {', '.join(offered)}."
        )
    trials = trials[trials.measure.isin(chosen)]
    naming = ["subject", "visit", "recording", "checksum", "face", "trial"]
    keys = [name for name in naming if name in trials]
    rows = trials.groupby(keys, sort=False, dropna=False).ngroup().to_numpy()
    columns = pd.Index(chosen).get_indexer(trials.measure)
    if pd.Index(rows * len(chosen) + columns).has_duplicates:
        raise InputError(
            "The table has the same trial twice. Tell its recordings apart by the columns "
            "`subject` and `recording`."
        )
    _, first = np.unique(rows, return_index=True)
    values = np.full((len(first), len(chosen)), np.nan)
    values[rows, columns] = trials[outcome].to_numpy(float, na_value=np.nan)
    check_subjects(about := trials.iloc[first].reset_index(drop=True))
    return about, pd.DataFrame(values, columns=chosen)


def check_subjects(about: pd.DataFrame) -> None:
    """Raise if several recordings have no subject, since they would pass for one person's."""
    recordings = about.filter(["subject", "visit", "recording", "checksum", "face"])
    recordings = recordings.drop_duplicates()
    shares_a_name = recordings.drop(columns="face", errors="ignore").duplicated().any()
    if shares_a_name or (len(recordings) > 1 and recordings.subject.isna().any()):
        raise InputError(
            "The table has several recordings or faces, and does not say whose each is. Give it a "
            "column `subject`."
        )


def as_text(values: pd.Series) -> pd.Series:
    """Return names as text, also where pandas has read them as numbers. A missing one is None."""
    codes, distinct = values.factorize()
    return pd.Series(np.array([*map(text_of, distinct), None], object)[codes], values.index, object)


def text_of(value: Any) -> str | None:
    if pd.isna(value) or value == "":
        return None
    return str(int(value) if isinstance(value, float) and value.is_integer() else value)
