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
"""The least rise, as a share of the apex, so that a very still face's noise makes no episode."""
MIN_RISE_OVER_NOISE = 12.0
MIN_TICKS = 5
LAG = 3
"""The ticks over which change is measured as noise, so that a long episode does not inflate it."""
WINDOW = 101
"""The ticks around a frame in which its level of rest and its noise are judged."""
MAX_GAP = 5
"""Ticks without a readable face that a rise may span."""


def with_faint_episodes(found: Predictions, model: Recognisers) -> Predictions:
    """Return a whole recording's predictions, with neutral frames in faint episodes relabelled.

    Such a frame's scores for neutral and for the label change places, and its cell becomes the
    nearest of that label, so that all columns agree. Intensities are interpolated over blinks.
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
        # Interpolate over other labels' expressions, or a rise could start from their low values.
        values, expressive = intensities[run], said[run] != neutral
        for label in np.flatnonzero(model.intensity.lengths).tolist():
            own = np.flatnonzero(
                ~binary_dilation(expressive & (said[run] != label), iterations=LAG)
            )
            values[:, label] = (
                np.interp(np.arange(len(run)), own, values[own, label]) if len(own) else 0
            )
        for label, places in _rises(values, model.intensity.lengths):
            # A rise beside a larger one of another label is part of the same movement.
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
    """Yield the label and the frames of each rise, the largest first.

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
