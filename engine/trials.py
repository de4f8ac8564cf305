"""A recording's measures around the onsets of its trials."""

from typing import NamedTuple

import numpy as np

from engine.types import FloatArray, IntArray
from engine.video.ticks import RATE

PEAK_SECONDS = 0.3
_EARLY = 1e-3  # CSV files round times, and a frame at an onset must still fall inside its trial
_FLAT = 1e-9  # running sums leave this much where a measure does not move


class Responses(NamedTuple):
    """Each is (trials, measures)."""

    change: FloatArray
    peak: FloatArray
    latency: FloatArray


class Signals:
    """`values`, (frames, measures), at ascending `times` of any rate. NaN is a missing value.

    A window holds the frames from its start up to, but not including, its end.
    """

    def __init__(self, times: FloatArray, values: FloatArray) -> None:
        self.times, self.values = times, values
        known = np.isfinite(values)
        self._sums, self._counts = _running(np.where(known, values, 0)), _running(known)
        gaps = np.diff(times)
        self._step = float(np.median(gaps)) if len(gaps) else 1 / RATE
        # A camera may slow down in poor light, but a longer gap means that rows are absent.
        self._lasts = np.append(np.minimum(gaps, max(self._step, 1 / RATE)), self._step)

    def means(self, starts: FloatArray, ends: FloatArray) -> FloatArray:
        """(windows, measures); NaN where a window has no value."""
        first, last = self._rows(starts, ends)
        return _ratio(self._sums[last] - self._sums[first], self._known(first, last))

    def usable_shares(self, starts: FloatArray, ends: FloatArray) -> FloatArray:
        """(windows, measures). Time for which the recording has no frames is not usable."""
        first, last = self._rows(starts, ends)
        filmed = _ratio(self._filmed_by(ends) - self._filmed_by(starts), ends - starts)
        known = _ratio(self._known(first, last), (last - first)[:, None])
        return np.nan_to_num(filmed[:, None] * known).round(6)

    def responses(
        self, onsets: FloatArray, starts: FloatArray, ends: FloatArray, baselines: FloatArray
    ) -> Responses:
        """In each trial's window, less its `baselines`, (trials, measures).

        The latency is missing where a measure never rises above its baseline.
        """
        means = self.means(starts, ends)
        peaks, latencies = np.full((2, *means.shape), np.nan)
        ahead = self.times + PEAK_SECONDS
        # Or one frame between two that are missing could be a peak.
        rolling = np.where(
            self.usable_shares(self.times, ahead) > 0.5, self.means(self.times, ahead), np.nan
        )
        first, last = self._rows(starts, ends)
        fitting = np.searchsorted(ahead, ends + self._step / 2)
        for trial in np.flatnonzero(last > first):
            start = first[trial]
            highest = np.fmax.reduce(rolling[start : fitting[trial]], initial=np.nan)
            if ends[trial] - starts[trial] < PEAK_SECONDS + self._step / 2:
                highest = means[trial]
            peaks[trial] = highest - baselines[trial]
            half = (highest + baselines[trial]) / 2 - _FLAT
            reached = (self.values[start : last[trial]] >= half).argmax(axis=0)
            latencies[trial] = self.times[start + reached] - onsets[trial]
        latencies[~(peaks > _FLAT)] = np.nan
        return Responses(means - baselines, peaks, latencies.clip(0))

    def _rows(self, starts: FloatArray, ends: FloatArray) -> tuple[IntArray, IntArray]:
        first, last = (np.searchsorted(self.times, edges - _EARLY) for edges in (starts, ends))
        return first, np.maximum(first, last)

    def _known(self, first: IntArray, last: IntArray) -> FloatArray:
        return self._counts[last] - self._counts[first]

    def _filmed_by(self, moments: FloatArray) -> FloatArray:
        """The seconds before each moment that frames stand for."""
        row = (np.searchsorted(self.times, moments, "right") - 1).clip(0)
        return _running(self._lasts)[row] + (moments - self.times[row]).clip(0, self._lasts[row])


def _running(values: FloatArray) -> FloatArray:
    sums = np.zeros((len(values) + 1, *values.shape[1:]))
    np.cumsum(values, axis=0, out=sums[1:])
    return sums


def _ratio(parts: FloatArray, wholes: FloatArray | IntArray) -> FloatArray:
    return parts / np.where(wholes > 0, wholes, np.nan)
