"""Cutting one recording's frames into trials."""

import re
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from engine.trials import PEAK_SECONDS, Signals, baseline_windows
from engine.types import BoolArray, FloatArray, IntArray
from engine.video.ticks import RATE
from femap.events.placement import DEFAULT_SECONDS
from femap.experiment.settings import (
    ASYMMETRY,
    TrialSettings,
    can_fall,
    is_relative,
    measures_among,
)
from femap.experiment.time_courses import CourseSums
from femap.experiment.trials import CAUSES, TRIALS, RecordingTrials, as_text
from femap.measures import SYMMETRY_UNITS
from femap.recording_rows import is_doubted

MAX_COURSE_SECONDS = 30
_PAUSE = re.compile(r"(fix(ation)?|cross|baseline|rest|blank|i[ts]i)([\W_\d]|cross|screen)*", re.I)
"""Matches the names of markers that show nothing to react to."""
_TAKEN = {*(column.name for column in TRIALS), "checksum", "face"}


def shortest_window(events: pd.DataFrame, settings: TrialSettings) -> float | None:
    """Return the median end of the briefest stimulus's window, in seconds after its onset.

    A longer window has a higher peak by chance alone, so all peaks are sought for this long. Since
    a face needs time, triggers and primes are passed over, and a brief cue counts as a second.
    """
    ends, start = pd.Series(_window_ends(events, settings), events.index), settings.window[0]
    ends = ends[(ends > start) & _is_stimulus(events)].groupby(events.stimulus).median()
    if ends.empty:
        return None
    shortest = ends[(ends > start + PEAK_SECONDS) | (ends == ends.max())].min()
    return float(max(shortest, min(start + 1, ends.max())))


class TrialCutter:
    """Cuts one recording's frames into trials. Frames and events are in order, on one clock.

    Args:
        left_out: one of `CAUSES`, if the whole recording does not count.
    """

    def __init__(
        self,
        frames: pd.DataFrame,
        events: pd.DataFrame,
        settings: TrialSettings,
        left_out: str | None = None,
    ) -> None:
        if is_doubted(frames):
            left_out = "doubted"
        self._events, self._settings = events, settings
        self._onsets = onsets = events.onset_s.to_numpy(float)
        self._window = onsets + settings.window[0], onsets + _window_ends(events, settings)
        self._baseline = onsets, onsets
        if settings.baseline:
            ends = np.maximum(self._window[1], onsets + events.duration_s.fillna(0).to_numpy(float))
            self._baseline = baseline_windows(onsets, ends, settings.baseline, _is_stimulus(events))
        self._is_moved = self._baseline[0] != onsets - settings.baseline

        self._measures, values = _values_that_count(frames, settings)
        if left_out:
            values[:] = np.nan
        times = frames.time_s.to_numpy(float)
        self._signals, self._frames_left_out = Signals(times, values), {}
        self._causes = self._first_causes(frames, left_out)
        for rule, is_out in ({} if left_out else _ruled_out(frames, settings)).items():
            counted = is_out & np.isfinite(values).any(axis=1) & self._in_trials(times)
            self._frames_left_out[rule] = int(counted.sum())
            values = np.where(is_out[:, None], np.nan, values)
            self._signals = Signals(times, values)
            is_lost = np.logical_or(*self._lacking(self._signals))
            self._causes[is_lost & (self._causes == 0)] = _code(rule)
        means = self._signals.means(*self._baseline) if settings.baseline else 0
        self._baselines = np.where(self._causes, np.nan, means)

    def trials(self, names: Mapping[str, Any]) -> RecordingTrials:
        events, signals, settings = self._events, self._signals, self._settings
        until = settings.peak_until or shortest_window(events, settings) or DEFAULT_SECONDS
        falling = np.array(list(map(can_fall, self._measures)), bool)
        peaks, times = signals.peaks(
            self._window[0], self._onsets + until, self._baselines, falling
        )
        values = {
            "baseline": self._baselines,
            "change": signals.means(*self._window) - self._baselines,
            "peak": peaks,
            "latency_s": (times - self._onsets[:, None]).clip(0),
            "usable_share": signals.usable_shares(*self._window),
            "left_out": self._causes,
        }
        about = describe(events) | {"peak_until_s": [until] * len(events)}
        about["baseline_moved"] = self._is_moved.tolist()
        return RecordingTrials(names, about, self._measures, self._frames_left_out, values)

    def courses(self, names: Mapping[str, Any], conditions: pd.Series, batches: int) -> CourseSums:
        """Sum each condition's trials over time, dealt in turn into `batches` sums.

        A trial with no condition is left out.
        """
        turns = conditions.groupby(conditions).cumcount() % batches
        kept = np.flatnonzero(conditions.notna())
        keys = list(zip(conditions.iloc[kept], turns.iloc[kept], strict=True))
        numbers = {key: number for number, key in enumerate(dict.fromkeys(keys))}
        codes = np.array([numbers[key] for key in keys], int)
        start = -round(RATE * (self._settings.baseline or TrialSettings.baseline))
        lengths = (self._window[1] - self._onsets)[kept].clip(max=MAX_COURSE_SECONDS)
        ends = np.ceil(RATE * lengths - 1e-4).astype(int)
        sums = np.zeros((len(numbers), 3, ends.max(initial=0) - start, len(self._measures)))
        for tick in range(start, ends.max(initial=0)):
            trials = kept[ends > tick]
            moments = self._onsets[trials] + tick / RATE
            change = self._signals.means(moments, moments + 1 / RATE) - self._baselines[trials]
            known, change = np.isfinite(change), np.nan_to_num(change)
            powers = np.stack([known, change, change**2], axis=1)
            np.add.at(sums[:, :, tick - start], codes[ends > tick], powers)
        listed = [condition for condition, _ in numbers]
        return CourseSums(names, listed, self._measures, start, sums.transpose(3, 0, 1, 2))

    def _lacking(self, signals: Signals) -> tuple[BoolArray, BoolArray]:
        """Return whether each trial's window, and its baseline, has too little of each measure."""
        window, baseline = (signals.usable_shares(*w) for w in (self._window, self._baseline))
        least = self._settings.min_usable
        return window < least, (baseline < least) & bool(self._settings.baseline)

    def _first_causes(self, frames: pd.DataFrame, left_out: str | None) -> IntArray:
        """Return why each trial is missing, as (trials, measures) codes, before the frame rules."""
        signals, least, (starts, ends) = self._signals, self._settings.min_usable, self._window
        in_window, in_baseline = self._lacking(signals)
        is_seen = np.where(frames.status.isin(["ok", "unfamiliar"]), 1, np.nan)
        unseen, unseen_before = self._lacking(Signals(signals.times, is_seen[:, None]))
        within = signals.shares_within(starts, ends)[:, None]
        is_early = signals.shares_within(*self._baseline)[:, None] < least
        relative = np.array(list(map(is_relative, self._measures)), bool)
        tests = {
            "window": (ends <= starts)[:, None],
            "offset": np.array(not (within > 0).any()),
            "after_end": (within < least) & (starts >= signals.times[0])[:, None],
            "overlap": (within >= least) & is_early & self._is_moved[:, None],
            "before_start": (within < least) | is_early,
            "unfamiliar": relative & ~unseen & ~unseen_before,
            "face": in_window,
        }
        first = np.select(list(tests.values()), list(map(_code, tests)), _code("baseline"))
        return np.where(in_window | in_baseline, _code(left_out) or first, 0).astype(np.int8)

    def _in_trials(self, times: FloatArray) -> BoolArray:
        starts, ends = np.concatenate([self._baseline, self._window], axis=1)
        edges = np.sort([starts, np.maximum(starts, ends)])
        begun, ended = (np.searchsorted(each, times + 1e-6) for each in edges)
        return begun > ended


def describe(events: pd.DataFrame) -> dict[str, list[Any]]:
    """Return the trial table's columns that come from the events alone."""
    about: dict[str, list[Any]] = {
        "trial": list(range(1, len(events) + 1)),
        "stimulus": as_text(events.stimulus).tolist(),
        "onset_s": events.onset_s.tolist(),
    }
    further = [name for name in events if name not in ("onset_s", "duration_s", "stimulus")]
    for name in further:
        values = events[name].astype(object)
        about[_further_name(str(name), further)] = values.where(values.notna(), None).tolist()
    return about


def offered_measures(frames: pd.DataFrame) -> list[str]:
    sides = (f"{unit}_{side}" for unit in SYMMETRY_UNITS for side in ("left", "right"))
    return measures_among([*frames, *[ASYMMETRY.name] * all(name in frames for name in sides)])


def _code(cause: str | None) -> int:
    return [None, *CAUSES].index(cause)


def _is_stimulus(events: pd.DataFrame) -> BoolArray:
    return np.array([not _PAUSE.fullmatch(name) for name in events.stimulus.tolist()], bool)


def _window_ends(events: pd.DataFrame, settings: TrialSettings) -> FloatArray:
    if (end := settings.window[1]) is not None:
        return np.full(len(events), float(end))
    durations = events.duration_s.to_numpy(float)
    return np.where(durations > 0, durations, DEFAULT_SECONDS)


def _further_name(name: str, others: Sequence[Any]) -> str:
    renamed = name
    while renamed in _TAKEN or (renamed != name and renamed in others):
        renamed = f"event_{renamed}"
    return renamed


def _values_that_count(
    frames: pd.DataFrame, settings: TrialSettings
) -> tuple[list[str], FloatArray]:
    """Return the measures that the recording has, and their values, shape (frames, measures).

    A value that does not count is NaN. That includes a label's intensity in an unfamiliar frame,
    since it says nothing of an expression that the model was not taught.
    """
    offered = offered_measures(frames)
    measures = [m for m in settings.measures or offered if m in frames or m in offered]
    if ASYMMETRY.name in measures and ASYMMETRY.name not in frames:
        gaps = [(frames[f"{unit}_left"] - frames[f"{unit}_right"]).abs() for unit in SYMMETRY_UNITS]
        frames = frames.assign(asymmetry=sum(gaps) / len(gaps))
    values = frames[measures].to_numpy(float, na_value=np.nan)
    is_ok, is_unfamiliar = (frames.status.isin([s]).to_numpy() for s in ("ok", "unfamiliar"))
    relative = np.array([is_relative(name) for name in measures], bool)
    # A table joined from several people has columns for the others' labels. Those are empty even
    # where there is a face.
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
