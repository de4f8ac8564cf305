"""The trial table: each measure's baseline, change, peak and latency at each stimulus."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from os import PathLike
from typing import Any, Self, TypeAlias

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from engine.errors import InputError
from engine.trials import Signals
from engine.types import BoolArray, FloatArray
from femap.analysis import RECORDING, SUBJECT
from femap.columns import Column, share
from femap.events import DEFAULT_SECONDS, read_events
from femap.experiment.settings import (
    ASYMMETRY,
    TrialSettings,
    check_number,
    is_relative,
    measures_among,
)
from femap.interactive import warn
from femap.measures import SYMMETRY_UNITS
from femap.names import name_key
from femap.summaries import GROUP, VISIT

Events: TypeAlias = str | PathLike[str] | pd.DataFrame
Offset = float | Mapping[str, float]

MAX_OFFSET = 1e10  # seconds, which leaves room for clocks that count from 1970
CAUSES = {
    "face": "too little usable face",
    "baseline": "too little usable face in the baseline",
    "speech": "speech",
    "turn": "a turned head",
    "doubted": "seeming to show someone else",
    "quality": "poor quality",
    "unmeasured": "lacking the measures that the rules need",
}
"""Why a trial can be missing. It gets its recording's cause, or else the first that holds."""

MEASURE = Column("measure", "text", "The name of a column of the frame or measures table.")
_OWN_UNIT = "the measure's"
_OF_A_TRIAL = [
    *(SUBJECT, GROUP, VISIT, RECORDING),
    Column("trial", "integer", "The trial's number in its recording, from 1, by onset."),
    Column("stimulus", "text", "The marker's name."),
    Column("onset_s", "number", "The onset on the recording's clock.", "s", decimals=3),
]
VALUES = [
    Column("baseline", "number", "The mean over the baseline before the onset.", _OWN_UNIT, 6),
    Column("change", "number", "The mean in the response window, less the baseline.", _OWN_UNIT, 6),
    Column("peak", "number", "The largest mean over 0.3 s, less the baseline.", _OWN_UNIT, 6),
    Column("latency_s", "number", "From the onset to half of the peak, if that is above 0.", "s"),
    share("usable_share", "The share of the response window with a value that counts."),
]
_LEFT_OUT = Column(
    "left_out",
    "text",
    "Why the values are missing: too little usable face in the window (face) or the baseline "
    "(baseline); too little after the rule on speech or on a turned head (turn); or the recording "
    "is doubted, fails the rule on quality, or is unmeasured.",
)
TRIALS = [*_OF_A_TRIAL, MEASURE, *VALUES, _LEFT_OUT]
OUTCOMES = {"change": "Mean change", "peak": "Peak", "latency_s": "Latency"}

_NAMES = ("subject", "group", "visit", "recording")
_TELL_APART = ("checksum", "face")
_TAKEN = {*(column.name for column in TRIALS), *_TELL_APART}


@dataclass(frozen=True)
class Trials:
    """The trial table in its compact form.

    Attributes:
        about: a row for each trial, with the columns that name it and its event's further ones.
        values: (trials, measures) by column. `left_out` counts `CAUSES` from 1, with 0 for none.
    """

    about: pd.DataFrame
    measures: list[str]
    values: Mapping[str, NDArray[Any]]

    @classmethod
    def concatenate(cls, parts: Sequence[Self]) -> Self:
        """A measure that a part lacks is NaN there."""
        measures = list(dict.fromkeys(name for part in parts for name in part.measures))
        about = pd.concat([part.about for part in parts], ignore_index=True)
        values = {name: np.full((len(about), len(measures)), np.nan) for name in parts[0].values}
        place = {name: number for number, name in enumerate(measures)}
        start = 0
        for part in parts:
            rows = slice(start, start := start + len(part.about))
            for name, each in part.values.items():
                values[name][rows, [place[measure] for measure in part.measures]] = each
        return cls(about, measures, values)

    def of(self, name: str) -> pd.DataFrame:
        """One of the `values`, with a column for each measure."""
        return pd.DataFrame(self.values[name], self.about.index, self.measures)

    def to_data_frame(self) -> pd.DataFrame:
        """The trial table, with no rows for a measure that a recording lacks."""
        rows, columns = np.nonzero(np.isfinite(self.values["usable_share"]))
        causes = np.array([None, *CAUSES])[self.values["left_out"][rows, columns].astype(int)]
        found = self.about.take(rows).reset_index(drop=True)
        found = found.assign(
            measure=np.array(self.measures, object)[columns],
            **{c.name: self.values[c.name][rows, columns] for c in VALUES},
            left_out=causes,
        )
        return found[list(dict.fromkeys([*(column.name for column in TRIALS), *found]))]


class RecordingTrials:
    """One recording's frames, in order of time, cut at events that are on its clock.

    Attributes:
        baselines: (trials, measures), NaN where the trial is missing.
        frames_left_out: by rule, how many usable frames of windows and baselines it left out.
    """

    def __init__(
        self,
        frames: pd.DataFrame,
        events: pd.DataFrame,
        settings: TrialSettings,
        names: Mapping[str, Any],
        left_out: str | None = None,
    ) -> None:
        """`left_out` is one of `CAUSES`, if the whole recording does not count."""
        if frames.status.isin(["doubted"]).any():
            left_out = "doubted"
        events = events.sort_values("onset_s", kind="stable", ignore_index=True)
        self.settings, self.about = settings, _about(events, names)
        self.onsets = events.onset_s.to_numpy(float)
        start, end = settings.window
        durations = events.duration_s.to_numpy(float)
        ends = np.where(durations > 0, durations, DEFAULT_SECONDS) if end is None else end
        self.starts, self.ends = self.onsets + start, self.onsets + ends

        self.measures, values = _values_that_count(frames, settings)
        if left_out:
            values[:] = np.nan
        times = frames.time_s.to_numpy(float)
        self.signals = Signals(times, values)
        in_window, in_baseline = self._enough()
        self._causes = np.select([~in_window, ~in_baseline], [1, 2]).astype(np.int8)
        if left_out:
            self._causes[:] = list(CAUSES).index(left_out) + 1
        self.frames_left_out: Counter[str] = Counter()
        for rule, is_out in ({} if left_out else _ruled_out(frames, settings)).items():
            counted = is_out & np.isfinite(values).any(axis=1) & self._in_trials(times)
            self.frames_left_out[rule] = int(counted.sum())
            values = np.where(is_out[:, None], np.nan, values)
            self.signals = Signals(times, values)
            is_lost = (self._causes == 0) & ~np.logical_and(*self._enough())
            self._causes[is_lost] = list(CAUSES).index(rule) + 1
        means = self.signals.means(self.onsets - settings.baseline, self.onsets)
        self.baselines = np.where(self._causes, np.nan, means if settings.baseline else 0)

    def trials(self) -> Trials:
        found = self.signals.responses(self.onsets, self.starts, self.ends, self.baselines)
        values = {
            "baseline": self.baselines,
            "change": found.change,
            "peak": found.peak,
            "latency_s": found.latency,
            "usable_share": self.signals.usable_shares(self.starts, self.ends),
            "left_out": self._causes,
        }
        return Trials(self.about, self.measures, values)

    def _enough(self) -> tuple[BoolArray, BoolArray]:
        """Whether each trial's window, and its baseline, has enough of each measure."""
        least, length = self.settings.min_usable, self.settings.baseline
        in_window = self.signals.usable_shares(self.starts, self.ends) >= least
        in_baseline = self.signals.usable_shares(self.onsets - length, self.onsets) >= least
        return in_window, in_baseline | (length == 0)

    def _in_trials(self, times: FloatArray) -> BoolArray:
        starts = np.concatenate([self.onsets - self.settings.baseline, self.starts])
        ends = np.concatenate([self.onsets, np.maximum(self.starts, self.ends)])
        begun, ended = (np.searchsorted(np.sort(edges), times + 1e-6) for edges in (starts, ends))
        return begun > ended


def trials(
    frames: pd.DataFrame, events: Events, *, offset: Offset = 0.0, **settings: Any
) -> pd.DataFrame:
    """The trial table: a row for each trial and measure.

    Only frames with the status `ok` count, and for measures that need no model also `unfamiliar`
    ones. A trial with too few is missing, and `left_out` says why.

    Args:
        frames: a frame table or a measures table at any rate, of one recording or of many.
        events: a table's path, or a DataFrame. Columns `subject`, `group`, `visit` and `recording`
            narrow a row to those frames. Further columns stay with each trial, with `event_` in
            front of a name that the trial table has.
        offset: the time in the video at which the events' clock read 0; or a dictionary of those
            by recording or by subject.
        settings: `baseline`, `window`, `measures`, `skip_speech`, `max_turn` and `min_usable`, as
            in `TrialSettings`.
    """
    each = each_recording(frames, events, offset, TrialSettings(**settings))
    return Trials.concatenate([recording.trials() for recording in each]).to_data_frame()


def each_recording(
    frames: pd.DataFrame, events: Events, offset: Offset, settings: TrialSettings
) -> Iterator[RecordingTrials]:
    """Those that have events. It warns of the others."""
    _check(frames, settings)
    listed = read_events(events)
    if "method" in frames:  # methods differ in their labels only
        frames = frames[frames.method == frames.method.iloc[0]]
    keys = [name for name in _NAMES if name in frames]
    keys += [name for name in _TELL_APART if name in frames and frames[name].nunique() > 1]
    wanted = {name: listed[name].astype("category") for name in _NAMES if name in listed}
    without, has_trials = [], False
    for values, rows in frames.groupby(keys, sort=False, dropna=False) if keys else [((), frames)]:
        if rows.time_s.duplicated().any():
            raise InputError(
                "The table has the same time twice. Tell its recordings apart by the columns "
                "`subject` and `recording`."
            )
        names = dict(zip(keys, map(_text, values), strict=True))
        own = _events_for(listed, wanted, names)
        if own.empty:
            without.append(_described(names))
            continue
        has_trials = True
        own = own.assign(onset_s=own.onset_s + _offset_for(names, offset))
        yield RecordingTrials(rows.sort_values("time_s"), own, settings, names)
    if not has_trials:
        raise InputError("No event is for the subject, group, visit and recording of these frames.")
    if without:
        warn(f"No event is for {'; '.join(without[:5])}{', and more' if without[5:] else ''}.")


def as_text(values: pd.Series) -> pd.Series:
    """Names as text, also where pandas has read them as numbers. A missing one is None."""
    codes, distinct = values.factorize()
    return pd.Series(np.array([*map(_text, distinct), None], object)[codes], values.index, object)


def _further_name(name: str, others: Sequence[str]) -> str:
    """What the trial table calls a further column of the events."""
    renamed = name
    while renamed in _TAKEN or (renamed != name and renamed in others):
        renamed = f"event_{renamed}"
    return renamed


def _text(value: Any) -> str | None:
    if pd.isna(value) or value == "":
        return None
    return str(int(value) if isinstance(value, float) and value.is_integer() else value)


@lru_cache(maxsize=4096)
def _key(name: str) -> str:
    """BIDS writes the subject 01 as sub-01."""
    return name_key(name).removeprefix("sub-").removeprefix("ses-")


def _described(names: Mapping[str, str | None]) -> str:
    return ", ".join(filter(None, map(names.get, ("subject", "recording")))) or "these frames"


def _check(frames: pd.DataFrame, settings: TrialSettings) -> None:
    if not isinstance(frames, pd.DataFrame) or not {"time_s", "status"} <= set(frames):
        raise InputError(
            "That is not a table as `Model.analyze` or `measure` gives, with `time_s` and `status`."
        )
    if frames.empty:
        raise InputError("The table has no frames.")
    offered = _offered(frames)
    if unknown := [name for name in settings.measures or () if name not in {*frames, *offered}]:
        raise InputError(
            f"The table has no measure {', '.join(unknown)}. It has {', '.join(offered) or 'none'}."
        )
    if not (chosen := offered if settings.measures is None else settings.measures):
        raise InputError("The table has no measure to take trials of.")
    for name in ("time_s", *(name for name in chosen if name in frames)):
        if not pd.api.types.is_numeric_dtype(frames[name]):
            raise InputError(f"The column {name} holds something other than numbers.")
    if not np.isfinite(frames.time_s).all():
        raise InputError("The table has a row without a time.")
    needed = ["speaking"] * settings.skip_speech + ["yaw", "pitch"] * bool(settings.max_turn)
    if lacking := [name for name in needed if name not in frames]:
        raise InputError(
            f"The rules need the measures {', '.join(lacking)}, which the table lacks."
        )


def _offered(frames: pd.DataFrame) -> list[str]:
    has_sides = all(
        f"{unit}_{side}" in frames for unit in SYMMETRY_UNITS for side in ("left", "right")
    )
    return measures_among([*frames, *[ASYMMETRY.name] * has_sides])


def _events_for(
    events: pd.DataFrame, wanted: Mapping[str, pd.Series], names: dict[str, str | None]
) -> pd.DataFrame:
    """A row with an empty name is for all. A name that only the events give is added to `names`."""
    fits = np.ones(len(events), bool)
    for column, keys in wanted.items():
        if name := names.get(column):
            own = {_key(name), _key(name.rpartition(".")[0] if column == "recording" else name)}
            matches = [_key(key) in own for key in keys.cat.categories]
            fits &= np.array([*matches, True])[keys.cat.codes]  # an empty name's code is -1
    for column in wanted:
        if not names.get(column):
            given = as_text(events[column][fits]).dropna().unique()
            if len(given) > 1:
                raise InputError(
                    f"The events are for more than one {column}, and the frames do not say which "
                    f"is theirs. Give them a column `{column}`."
                )
            names[column] = next(iter(given), None)
    return events[fits].drop(columns=list(wanted))


def _offset_for(names: Mapping[str, str | None], offset: Offset) -> float:
    if isinstance(offset, Mapping):
        given = [offset[n] for n in map(names.get, ("recording", "subject")) if n and n in offset]
        if not given:
            raise InputError(f"There is no offset for {_described(names)}.")
        offset = given[0]
    check_number(offset, "The offset", -MAX_OFFSET, MAX_OFFSET, " s")
    return offset


def _about(events: pd.DataFrame, names: Mapping[str, Any]) -> pd.DataFrame:
    own = {"trial": np.arange(len(events)) + 1, "stimulus": as_text(events.stimulus)}
    further = [name for name in events if name not in ("onset_s", "duration_s", "stimulus")]
    kept = {_further_name(str(name), further): events[name] for name in further}
    return pd.DataFrame(
        {**dict.fromkeys(_NAMES), **names, **own, "onset_s": events.onset_s, **kept}
    )


def _values_that_count(
    frames: pd.DataFrame, settings: TrialSettings
) -> tuple[list[str], FloatArray]:
    """The measures that the recording has, and (frames, measures) with NaN for what does not count.

    A label's intensity says nothing of an expression that the model was not taught.
    """
    offered = _offered(frames)
    measures = [m for m in settings.measures or offered if m in frames or m in offered]
    if ASYMMETRY.name in measures and ASYMMETRY.name not in frames:
        gaps = [(frames[f"{unit}_left"] - frames[f"{unit}_right"]).abs() for unit in SYMMETRY_UNITS]
        frames = frames.assign(asymmetry=sum(gaps) / len(gaps))
    values = frames[measures].to_numpy(float, na_value=np.nan)
    is_ok, is_unfamiliar = (frames.status.isin([s]).to_numpy() for s in ("ok", "unfamiliar"))
    relative = np.array([is_relative(name) for name in measures], bool)
    # Joined tables have columns for other people's labels, which are empty beside a face.
    has = np.isfinite(values[is_ok]).any(axis=0) | ~relative | ~is_ok.any()
    counts = is_ok[:, None] | (is_unfamiliar[:, None] & ~relative)
    return np.array(measures, object)[has].tolist(), np.where(counts, values, np.nan)[:, has]


def _ruled_out(frames: pd.DataFrame, settings: TrialSettings) -> dict[str, BoolArray]:
    rules = {}
    if settings.skip_speech:
        rules["speech"] = frames.speaking.to_numpy(float, na_value=np.nan) > 0
    if settings.max_turn is not None:
        angles = frames[["yaw", "pitch"]].to_numpy(float, na_value=np.nan)
        rules["turn"] = (np.abs(angles) > settings.max_turn).any(axis=1)
    return rules
