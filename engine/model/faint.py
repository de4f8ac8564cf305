"""Faint expressions, found as a rise and fall of a label's intensity against the face's noise."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
from scipy.ndimage import binary_dilation, median_filter, minimum_filter1d, uniform_filter1d

from engine.episodes import in_blinks
from engine.labels import NEUTRAL
from engine.model.recognisers import Recognisers
from engine.peaks import rises
from engine.predictions import Predictions
from engine.runs import runs_of
from engine.types import FloatArray, IntArray

MIN_RISE = 0.08
"""Of the apex. It keeps a very still face from having episodes in the last traces of noise."""
MIN_RISE_OVER_NOISE = 12.0
MIN_TICKS = 5
LAG = 3
"""Noise is the usual change over this many ticks, which a long episode does not inflate."""
WINDOW = 101
"""The ticks around a frame in which its level of rest and its noise are judged."""
MAX_GAP = 5
"""Ticks without a readable face that a rise may span."""


def with_faint_episodes(found: Predictions, model: Recognisers) -> Predictions:
    """A whole recording's predictions, with neutral frames in a faint episode given its label.

    Such a frame's scores for neutral and for the label change places, and its cell becomes the
    nearest of that label, so that every column tells the same. Intensities bridge blinks.
    """
    if not model.finds_faint:
        return found
    intensities, said = found.intensities.copy(), found.labels("femap")
    steady = found.readable & ~in_blinks(found.ticks, found.eyes_shut)
    runs = [
        np.arange(*np.searchsorted(found.ticks, run))
        for run in runs_of(found.ticks[steady], MAX_GAP)
    ]
    for run in runs:
        known = run[steady[run]]
        for values in intensities.T:
            values[run] = np.interp(run, known, values[known])
    found = replace(found, intensities=intensities, intensity=intensities.max(axis=1).clip(0, 1))
    if NEUTRAL not in model.labels:
        return found

    neutral = model.labels.index(NEUTRAL)
    faint = np.full(len(found), neutral)
    for run in (run for run in runs if len(run) > MIN_TICKS):
        # Another label's expression is no low point from which a rise could start.
        values, expressive = intensities[run], said[run] != neutral
        for label in np.flatnonzero(model.intensity.lengths).tolist():
            own = np.flatnonzero(
                ~binary_dilation(expressive & (said[run] != label), iterations=LAG)
            )
            values[:, label] = (
                np.interp(np.arange(len(run)), own, values[own, label]) if len(own) else 0
            )
        for label, places in _rises(values, model.intensity.lengths):
            # A rise beside a larger one of another label is the same movement, leaking.
            if np.isin([said[run[places]], faint[run[places]]], (neutral, label)).all():
                faint[run[places]] = label

    scores, cells = found.scores.copy(), found.cells.copy()
    frames, methods = np.nonzero((faint != neutral)[:, None] & (scores.argmax(axis=2) == neutral))
    pair = np.array([np.full(len(frames), neutral), faint[frames]])
    scores[frames, methods, pair] = scores[frames, methods, pair[::-1]]
    moved = (faint != neutral) & (said == neutral)
    cells[moved] = model.femap.nearest_cells(cells[moved], faint[moved])
    return replace(found, scores=scores, cells=cells)


def _rises(intensities: FloatArray, lengths: FloatArray) -> Iterator[tuple[int, IntArray]]:
    """The label and the frames of each rise, the largest first.

    `lengths` turn the labels' intensities into distances, in which they share one noise.
    """
    moved = uniform_filter1d(intensities, 3, axis=0) * lengths
    changes = np.abs(moved - moved[np.maximum(np.arange(len(moved)) - LAG, 0)])
    shown = np.flatnonzero(lengths)
    noise = np.mean([median_filter(changes[:, i], WINDOW, mode="mirror") for i in shown], axis=0)
    above_rest = moved - minimum_filter1d(moved, WINDOW, axis=0)
    found = [
        rise
        for i in shown
        for rise in rises(
            moved[:, i],
            np.maximum(MIN_RISE * lengths[i], MIN_RISE_OVER_NOISE * noise),
            MIN_TICKS,
            WINDOW,
        )
    ]
    for rise in sorted(found, key=lambda rise: -rise.prominence):
        yield int(above_rest[rise.peak].argmax()), np.arange(rise.start, rise.end)
