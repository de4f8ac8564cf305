"""Lagged correlation between two people's series, and what chance would give.

A series has ten values a second, with NaN where there is none. A lag counts in those ticks, and is
positive where the second series comes after the first.
"""

from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from scipy import fft, ndimage
from scipy.special import stdtrit

from engine.types import FloatArray, IntArray
from engine.video.ticks import RATE

DRIFT_SECONDS = 5.0
"""The standard deviation of the Gaussian window whose local trend is taken for drift."""
BLOCKS = 10
REARRANGEMENTS = 2000
_NULL_WINDOWS = 1000  # the separate windows of lags that a p value rests on
_MIN_OVERLAP = 0.5  # a lag is tried only if it has this share of the largest overlap


class LaggedCorrelation(NamedTuple):
    """The correlation of two series at each lag, and its peak.

    Attributes:
        curve: (2 * max_lag + 1,) r at each lag, from the most negative.
        lag: the peak's lag, interpolated between ticks.
        r_held_out: r with each of `BLOCKS` read at the other blocks' best lag. Unlike the peak,
            it is close to 0 on average for unrelated series of any length.
        has_direction: whether the blocks agree on the lag's sign, at the 5% level.
    """

    curve: FloatArray
    r: float
    lag: float
    r_held_out: float
    has_direction: bool


class Chance(NamedTuple):
    """The peak's p value, and the mean of the peaks that chance gives."""

    p: float
    mean: float


def without_drift(series: FloatArray) -> FloatArray:
    """Return a series less its local linear trend, which light, posture and mood move."""
    seen, reach = np.isfinite(series), round(4 * DRIFT_SECONDS * RATE)
    x, length = np.linspace(4, -4, 2 * reach + 1), series.shape[-1]
    size = fft.next_fast_len(length + 2 * reach, real=True)
    windows = fft.rfft([x**power * np.exp(-x * x / 2) for power in range(3)], size)
    values = np.where(seen, series - np.nanmean(series), 0)

    def moments(of: FloatArray, count: int) -> list[FloatArray]:
        spectrum = fft.rfft(of, size)
        return [fft.irfft(spectrum * w, size)[..., reach : reach + length] for w in windows[:count]]

    (s0, s1, s2), (t0, t1) = moments(1.0 * seen, 3), moments(values, 2)
    s2 += 1e-6  # a lone value has no slope
    with np.errstate(divide="ignore", invalid="ignore"):
        return np.where(seen, values - (s2 * t0 - s1 * t1) / (s0 * s2 - s1 * s1), np.nan)


def lagged_correlation(a: FloatArray, b: FloatArray, max_lag: int) -> LaggedCorrelation:
    """Correlate two equally long series at each lag, after removing their drift."""
    a, b = without_drift(a), without_drift(b)
    own, other = _terms(a), np.pad(_terms(b), [(0, 0), (max_lag, max_lag)])
    # Each block gets an equal share of the time in which both are seen.
    both = np.flatnonzero(np.isfinite(a + b))
    edges = [0, *both[np.arange(1, BLOCKS) * len(both) // BLOCKS], len(a)]
    sums = np.array(
        [
            [np.correlate(other[j, s : e + 2 * max_lag], own[i, s:e]) for s, e in pairwise(edges)]
            for i, j in _PRODUCTS
        ]
    )
    whole = sums.sum(axis=1)
    is_tried = whole[3] >= _MIN_OVERLAP * whole[3].max()
    curve = np.where(is_tried, _r(whole), np.nan)
    best = int(_peaks(curve))
    elsewhere = _peaks(np.where(is_tried, _r(whole[:, None] - sums), np.nan))
    held_out = _r(sums[:, np.arange(BLOCKS), elsewhere].sum(axis=1))
    lean = sums[0, :, best] - sums[0, :, 2 * max_lag - best]
    has_direction = lean.mean() > stdtrit(BLOCKS - 1, 0.975) * lean.std(ddof=1) / np.sqrt(BLOCKS)
    lag = best - max_lag + _vertex(curve, best)
    return LaggedCorrelation(curve, float(curve[best]), lag, float(held_out), bool(has_direction))


def against_shifts(a: FloatArray, b: FloatArray, max_lag: int, seed: int) -> Chance:
    """Test the peak of `lagged_correlation` against the peaks of partners shifted in time.

    Each shift gets the same search over lags. A minute holds only a few shifts that are further
    apart than that search is wide, so each series is also cut wherever it rises through its
    median, and the pieces are shuffled. That keeps each movement whole, and as slow as it was.
    """
    random, width = np.random.default_rng(seed), 2 * max_lag + 1
    count = int(np.ceil(_NULL_WINDOWS * max(width, RATE) / len(a)))
    a, b = without_drift(a), without_drift(b)
    own, weights = _at_every_shift(a, b)
    r, their_weights = _at_every_shift(_shuffled(a, count, random), _shuffled(b, count, random))
    # Shuffling breaks up the slowest movement, so the real series' own shifts set the scale. A
    # short series may have a small one by luck, so the scale falls only half of the way.
    scale = _spread(own, weights) / _spread(r, their_weights)
    scale = np.maximum(scale, np.sqrt(scale))
    peaks = ndimage.maximum_filter1d(_fisher(r) * their_weights * scale, width, mode="wrap")
    lags = np.arange(-max_lag, max_lag + 1)
    peak = (_fisher(own) * weights)[lags].max()
    p = (np.mean(peaks >= peak - 1e-9) * _NULL_WINDOWS + 1) / (_NULL_WINDOWS + 1)
    as_r = np.tanh(peaks / weights[lags].max())
    return Chance(float(p), float(as_r.mean()))


def peak_matrix(firsts: FloatArray, seconds: FloatArray, max_lag: int, least: int) -> FloatArray:
    """Return the peak r of each of (pairs, ticks) first partners with each of the second ones.

    The series must be `without_drift`. Two with fewer than `least` ticks in common get NaN.
    """
    own = _terms(firsts.astype(np.float32))
    other = np.pad(_terms(seconds.astype(np.float32)), [(0, 0), (0, 0), (max_lag, max_lag)])
    shifted = (other[..., s : s + own.shape[2]] for s in range(2 * max_lag + 1))
    sums = np.stack([[own[i] @ each[j].T for i, j in _PRODUCTS] for each in shifted], axis=-1)
    is_tried = sums[3] >= _MIN_OVERLAP * sums[3].max(axis=-1, keepdims=True)
    peaks = np.where(is_tried, _r(sums), -1).max(axis=-1)
    return np.where(sums[3, ..., max_lag] >= least, peaks, np.nan).astype(float)


def each_against_swaps(matrix: FloatArray) -> FloatArray:
    """Return each real pair's p value among the swapped ones of a `peak_matrix`.

    Someone who follows the situation closely is like everyone, so each person's mean is removed.
    """
    own, other = (np.nanmean(matrix, axis, keepdims=True) for axis in (1, 0))
    excess = matrix - own - other
    swapped = excess[~np.eye(len(matrix), dtype=bool) & np.isfinite(matrix)]
    as_high = (swapped >= excess.diagonal()[:, None] - 1e-6).sum(axis=1)
    return np.asarray((as_high + 1) / (len(swapped) + 1))


def against_swaps(matrices: Sequence[FloatArray], seed: int) -> float:
    """Return the p value of the real pairs' mean peak, among random pairings of the partners.

    Partners are shuffled only within each `peak_matrix`.
    """
    random, drawn = np.random.default_rng(seed), []
    for matrix in matrices:
        own = np.arange(len(matrix))
        partners = random.permuted(np.tile(own, (REARRANGEMENTS, 1)), axis=1)
        partners[0] = own
        drawn.append(matrix[own, partners])
    peaks = np.hstack(drawn)
    means = np.nansum(peaks, axis=1) / np.isfinite(peaks).sum(axis=1).clip(1)
    return float(np.mean(means >= means[0] - 1e-9))


_PRODUCTS = ((0, 0), (1, 2), (2, 1), (2, 2))
"""The `_terms` of two series that give their product, their two energies and their overlap."""


def _terms(series: FloatArray) -> FloatArray:
    values = np.nan_to_num(series)
    return np.array([values, values * values, np.isfinite(series)], series.dtype)


def _r(sums: FloatArray) -> FloatArray:
    """Return r from the sums of `_PRODUCTS`. Series without drift have a mean of 0."""
    energy = sums[1].clip(0) * sums[2].clip(0)
    return np.asarray(sums[0] / np.sqrt(energy + 1e-12 * energy.max() + 1e-30)).clip(-1, 1)


def _peaks(curves: FloatArray) -> IntArray:
    """Return where each curve is highest. Of equal peaks, as a rhythm has, take the nearest."""
    distance = np.abs(np.arange(curves.shape[-1]) - curves.shape[-1] // 2)
    return np.asarray(np.nanargmax(curves - 1e-5 * distance, axis=-1))


def _vertex(curve: FloatArray, best: int) -> float:
    """Return how far from the highest tick a parabola through it and its neighbours peaks."""
    before, at, after = np.pad(curve, 1, constant_values=np.nan)[best : best + 3]
    bend = before - 2 * at + after
    return float(np.clip((before - after) / (2 * bend), -0.5, 0.5)) if bend < 0 else 0.0


def _at_every_shift(a: FloatArray, b: FloatArray) -> tuple[FloatArray, FloatArray]:
    """Return r and its weight at each circular shift.

    Gaps leave some shifts less in common than others, and so more to chance. The weight is the
    root of the overlap, which evens that out.
    """
    own, other = (fft.rfft(_terms(series)) for series in (a, b))
    sums = fft.irfft(np.array([own[i].conj() * other[j] for i, j in _PRODUCTS]), a.shape[-1])
    return _r(sums), np.sqrt(sums[3].round().clip(0))


def _spread(r: FloatArray, weights: FloatArray) -> FloatArray:
    return np.asarray(np.sqrt(np.square(r * weights).mean(axis=-1, keepdims=True)) + 1e-30)


def _fisher(r: FloatArray) -> FloatArray:
    return np.asarray(np.arctanh(r.clip(-0.9999, 0.9999)))


def _shuffled(series: FloatArray, count: int, random: np.random.Generator) -> FloatArray:
    """Return (count, ticks) copies, each cut at rises through the median and shuffled."""
    is_high = series > np.nanmedian(series)
    starts = np.r_[0, np.flatnonzero(is_high[1:] & ~is_high[:-1]) + 1]
    lengths = np.diff(starts, append=len(series))
    order = random.permuted(np.tile(np.arange(len(starts)), (count, 1)), axis=1).ravel()
    moves = starts[order] - (np.cumsum(lengths[order]) - lengths[order])
    places = np.repeat(moves, lengths[order]) + np.arange(count * len(series))
    return np.asarray(series[places].reshape(count, -1))
