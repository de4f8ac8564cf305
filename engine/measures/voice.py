"""When a sound track holds a voice, anyone's. The sound itself is dropped as it is read."""

from collections.abc import Iterable
from functools import cached_property

import numpy as np
import scipy
from numpy.lib.stride_tricks import sliding_window_view

from engine.runs import bridged
from engine.types import BoolArray, FloatArray
from engine.video.sound import SAMPLE_RATE

_STEPS_PER_SECOND = 50
_WINDOW = np.hanning(SAMPLE_RATE // 25).astype(np.float32)
_FFT_SIZE = 512
_BAND = np.abs(np.fft.rfftfreq(_FFT_SIZE, 1 / SAMPLE_RATE) - 1900) < 1700  # 200 Hz up: no mains hum
_PITCH_LAGS = slice(SAMPLE_RATE // 400, SAMPLE_RATE // 70)
_TAPER = np.correlate(_WINDOW, _WINDOW, "full")[len(_WINDOW) - 1 :] / (_WINDOW @ _WINDOW)

_FLOOR_SECONDS, _ABOVE_FLOOR = 3.0, 10.0
"""The window for the background's level, and the decibels by which a vowel must exceed it."""
_PEAK_SECONDS, _BELOW_PEAK = 2.0, 35.0
"""The window for the loudest level, and the decibels below it at which sound is breath or echo."""
_PERIODIC, _VOWEL_SECONDS = 0.6, 0.06
_HELD_SECONDS, _HELD, _MAX_HELD = 0.1, 0.9, 0.5
"""The test for music, which holds its spectrum as a voice does not.

These are a lag, the likeness above which a spectrum counts as held over that lag, and the share of
an utterance's vowels that may be held.
"""
_PAUSE_SECONDS = 0.3  # a shorter silence is a consonant, or lies between words
_LEAD, _TAIL = 8, 2  # steps: the mouth forms a word before it sounds, and its end fades


class Voice:
    """Says when a voice is heard in a file. It reads the sound once, when first asked.

    Args:
        pieces: those of `sound_pieces`.
        seconds: the picture's length. Sound beyond it is ignored.
    """

    def __init__(self, pieces: Iterable[tuple[float, FloatArray]], seconds: float) -> None:
        self._pieces, self._seconds = pieces, seconds

    def __call__(self, seconds: FloatArray) -> BoolArray:
        return self._heard[np.round(seconds * _STEPS_PER_SECOND).astype(int)]

    @cached_property
    def _heard(self) -> BoolArray:
        described = np.full((3, _steps(self._seconds + 1)), np.nan, np.float32)
        for start, samples in self._pieces:
            if len(samples) >= len(_WINDOW):
                found = _describe(samples)
                places = round(start * _STEPS_PER_SECOND) + np.arange(found.shape[1])
                inside = (places >= 0) & (places < described.shape[1])
                described[:, places[inside]] = found[:, inside]
        heard, size = _utterances(*described), _LEAD + _TAIL + 1
        return np.asarray(scipy.ndimage.maximum_filter1d(heard, size, origin=_TAIL - size // 2))


def _describe(samples: FloatArray) -> FloatArray:
    """Return (3, steps): decibels, autocorrelation at the pitch, and likeness to a later step."""
    padded = np.pad(samples, len(_WINDOW) // 2, "reflect")
    windows = sliding_window_view(padded, len(_WINDOW))[:: SAMPLE_RATE // _STEPS_PER_SECOND]
    spectra = np.abs(scipy.fft.rfft(windows * _WINDOW, _FFT_SIZE)) * _BAND
    lags = scipy.fft.irfft(spectra**2)
    energy = np.maximum(lags[:, 0], 1e-10)
    periodicity = (lags[:, _PITCH_LAGS] / _TAPER[_PITCH_LAGS]).max(axis=1) / energy
    spectra /= np.maximum(np.linalg.norm(spectra, axis=1, keepdims=True), 1e-10)
    likeness = np.sum(spectra * np.roll(spectra, -_steps(_HELD_SECONDS), axis=0), axis=1)
    return np.array([10 * np.log10(energy), periodicity, likeness])


def _utterances(level: FloatArray, periodicity: FloatArray, likeness: FloatArray) -> BoolArray:
    """Mark the stretches that stand out from the background, hold a vowel and keep changing."""
    missing = np.isnan(level)
    # An opening follows a background that starts, stops or changes, and passes under syllables.
    smooth = scipy.ndimage.median_filter(np.where(missing, np.inf, level), 3)
    floor = scipy.ndimage.grey_opening(smooth, _steps(_FLOOR_SECONDS))
    level = np.where(missing, -np.inf, level)
    peak = scipy.ndimage.maximum_filter1d(level, _steps(_PEAK_SECONDS))
    audible = level > np.maximum(floor + _ABOVE_FLOOR / 2, peak - _BELOW_PEAK)
    sounds = scipy.ndimage.grey_opening(audible, _steps(_VOWEL_SECONDS))  # without clicks
    voiced = sounds & (level > floor + _ABOVE_FLOOR) & (periodicity > _PERIODIC)
    vowels = scipy.ndimage.grey_opening(voiced, _steps(_VOWEL_SECONDS))
    labels, count = scipy.ndimage.label(bridged(sounds, _steps(_PAUSE_SECONDS)))
    every, held = (
        np.bincount(labels[marks], minlength=count + 1)
        for marks in (vowels, vowels & (likeness > _HELD))
    )
    return np.asarray(held < _MAX_HELD * every)[labels]


def _steps(seconds: float) -> int:
    return round(seconds * _STEPS_PER_SECOND) | 1
