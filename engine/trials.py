"""A recording's measures around the onsets of its trials."""

from bisect import bisect_left
from itertools import groupby

import numpy as np

from engine.types import BoolArray, FloatArray, IntArray
from engine.video.ticks import RATE

PEAK_SECONDS = 0.3
_EARLY = 1e-3  # CSV files round times, and a frame at an onset must still fall inside its trial
_FLAT = 1e-9  # running sums leave this much where a measure does not move
_BRIEF = 0.05  # seconds of overlap that a log's jitter explains


class Signals:
    """A recording's measures over time, for statistics over windows.

    `values` has shape (frames, measures), at ascending `times` of any rate. NaN is a missing value.

    A window holds the frames from its start up to, but not including, its end. Each frame weighs
    as much as it lasts.
    """

    def __init__(self, times: FloatArray, values: FloatArray) -> None:
        self.times, self.values = times, values
        gaps = np.diff(times)
        self._step = float(np.median(gaps)) if len(gaps) else 1 / RATE
        # A camera may slow down in poor light, but a single long gap means that rows are absent.
        padded = np.pad(gaps, 1)
        is_slow = gaps <= 1.5 * np.maximum(padded[:-2], padded[2:])
        longest = np.where(is_slow & (gaps <= 1), 1, max(self._step, 1 / RATE))
        self._lasts = np.append(np.minimum(gaps, longest), self._step)
        known = np.isfinite(values) * self._lasts[:, None]
        self._sums, self._known = _running(np.nan_to_num(values * known)), _running(known)
        self._filmed = _running(self._lasts)

    def means(self, starts: FloatArray, ends: FloatArray) -> FloatArray:
        """Return each window's means, (windows, measures), or NaN where it has no value."""
        first, last = self._rows(starts, ends)
        return _ratio(self._sums[last] - self._sums[first], self._known[last] - self._known[first])

    def usable_shares(self, starts: FloatArray, ends: FloatArray) -> FloatArray:
        """Return the share of each window that has a value, shape (windows, measures).

        Time for which the recording has no frames counts as having none.
        """
        first, last = self._rows(starts, ends)
        filmed = _ratio(self._filmed_by(ends) - self._filmed_by(starts), ends - starts)
        whole = (self._filmed[last] - self._filmed[first])[:, None]
        known = _ratio(self._known[last] - self._known[first], whole)
        return np.nan_to_num(filmed[:, None] * known).round(6)

    def shares_within(self, starts: FloatArray, ends: FloatArray) -> FloatArray:
        """Return how much of each window lies between the recording's start and its end."""
        limits = self.times[0], self.times[-1] + self._step
        return _ratio(ends.clip(*limits) - starts.clip(*limits), ends - starts).round(6)

    def peaks(
        self, starts: FloatArray, ends: FloatArray, baselines: FloatArray, can_fall: BoolArray
    ) -> tuple[FloatArray, FloatArray]:
        """Return each window's peak, less its baseline, and the time at which half is reached.

        Both are (windows, measures). The peak of a measure that `can_fall` is its largest change
        either way. The time is missing where a measure does not rise, or move, at all.
        """
        means = self.means(starts, ends)
        peaks, times = np.full((2, *means.shape), np.nan)
        ahead = self.times + PEAK_SECONDS
        # Over half must be usable, or one frame between two missing ones could be a peak.
        rolling = np.where(
            self.usable_shares(self.times, ahead) > 0.5, self.means(self.times, ahead), np.nan
        )
        first, last = self._rows(starts, ends)
        fitting = np.searchsorted(ahead, ends + self._step / 2)
        for trial in np.flatnonzero(last > first):
            start, baseline = first[trial], baselines[trial]
            is_short = ends[trial] - starts[trial] < PEAK_SECONDS + self._step / 2
            changes = (means[[trial]] if is_short else rolling[start : fitting[trial]]) - baseline
            rise, fall = (np.fmax.reduce(sign * changes, initial=np.nan) for sign in (1, -1))
            signs = np.where(can_fall & (fall > rise), -1, 1)
            size = np.where(signs < 0, fall, rise)
            reached = signs * (self.values[start : last[trial]] - baseline) >= size / 2 - _FLAT
            peaks[trial] = signs * size
            times[trial] = np.where(size > _FLAT, self.times[start + reached.argmax(0)], np.nan)
        return peaks, times

    def _rows(self, starts: FloatArray, ends: FloatArray) -> tuple[IntArray, IntArray]:
        first, last = (np.searchsorted(self.times, edges - _EARLY) for edges in (starts, ends))
        return first, np.maximum(first, last)

    def _filmed_by(self, moments: FloatArray) -> FloatArray:
        """Return the seconds before each moment that are covered by frames."""
        row = (np.searchsorted(self.times, moments, "right") - 1).clip(0)
        return self._filmed[row] + (moments - self.times[row]).clip(0, self._lasts[row])


def baseline_windows(
    onsets: FloatArray, ends: FloatArray, length: float, is_stimulus: BoolArray
) -> tuple[FloatArray, FloatArray]:
    """Return the start and end of each trial's baseline, clear of the stimuli before it.

    It is the last pause before the onset that has at least half the `length`. A stimulus that
    outlasts the trial, as a block does, is its background, and may overlap the baseline.
    """
    starts, stops = onsets - length, onsets.copy()
    begun, over = [-np.inf], [-np.inf]  # of each run of stimuli without such a pause
    for _, group in groupby(np.argsort(ends, kind="stable"), key=ends.__getitem__):
        trials = list(group)
        for trial in trials:
            run = bisect_left(begun, onsets[trial] - _BRIEF) - 1
            if onsets[trial] - over[run] < length / 2 - _EARLY:
                stops[trial], run = begun[run], run - 1
            starts[trial] = stops[trial] - length
            if over[run] > starts[trial] + _BRIEF:
                starts[trial] = over[run]
        for trial in filter(is_stimulus.__getitem__, trials):
            onset = onsets[trial]
            while onset - over[-1] < length / 2 - _EARLY:
                onset, _ = min(onset, begun.pop()), over.pop()
            begun.append(onset)
            over.append(ends[trial])
    return starts, stops


def _running(values: FloatArray) -> FloatArray:
    sums = np.zeros((len(values) + 1, *values.shape[1:]))
    np.cumsum(values, axis=0, out=sums[1:])
    return sums


def _ratio(parts: FloatArray, wholes: FloatArray) -> FloatArray:
    return parts / np.where(wholes > _FLAT, wholes, np.nan)
