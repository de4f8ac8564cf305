"""The takes in each calibration recording, and which frames are at rest, at an apex, or neither."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import IntEnum

import numpy as np
from scipy.ndimage import median_filter
from sklearn.metrics.pairwise import euclidean_distances

from engine.calibration import Calibration, CalibrationSegment
from engine.features.pca import PCABasis
from engine.features.sampling import spread
from engine.labels import NEUTRAL
from engine.peaks import noise_of, rises
from engine.runs import runs_of
from engine.types import BoolArray, FloatArray, IntArray

REST, HALF, APEX = 0.15, 0.5, 0.75
"""Shares of the way from rest to apex. Between the first and the last, a frame is neither."""
MIN_TICKS = 5
"""The fewest ticks in which a segment can hold both rest and expression. A still cannot."""
MIN_TAKE_TICKS = 3
MIN_MOVEMENT = 3.0
"""The least distance from rest to apex, in noise standard deviations, that counts as movement."""
MIN_RISE = 4.0
"""The least rise of a take, in standard deviations of the frames at rest."""
MIN_DIP = 0.4
"""The share of its height by which a take falls before the next begins."""
MIN_RAMP_COSINE = 0.5
"""The least cosine between a ramp, at an end of a held segment, and the line from rest to apex."""
MIN_RAMP_OVER_SWAY = 2.5
"""The least ratio of a ramp to the movement at the apex, so that speech does not pass for one."""
SAMPLE = 300

Span = tuple[int, int]


class Phase(IntEnum):
    REST = 0
    NEITHER = 1  # a ramp, a weak take, or another movement
    APEX = 2
    ODD_APEX = 3  # of a take unlike the others, such as a smirk on the other side


@dataclass(frozen=True)
class Takes:
    """The takes of a whole calibration, and the phase of each frame.

    Attributes:
        phases: (frames,) each one's `Phase`. A neutral or unnamed segment is all `APEX`.
        inside: (frames,) whether each is in a take.
        ticks: for each segment, the start and end of its takes.
    """

    phases: IntArray
    inside: BoolArray
    ticks: tuple[list[Span], ...]


def find_takes(calibration: Calibration, pca: PCABasis) -> Takes:
    phases, inside = np.full(len(calibration), Phase.APEX), np.ones(len(calibration), bool)
    steady = ~pca.blinks
    expressive = [span for span in calibration.spans() if _is_expressive(span[0])]
    alternating = [span for span in expressive if span[0].pattern == "alternating"]
    resting = [span for span in calibration.spans() if span[0].expression == NEUTRAL]
    if alternating:
        axes = pca.unguided_axes()
        features, mirrored = pca.rows @ axes, pca.rows @ (pca.mirroring() @ axes)
        shown: dict[str | None, list[IntArray]] = {}
        for segment, frames in resting + alternating:
            shown.setdefault(segment.expression, []).append(frames[steady[frames]])
        samples = {name: features[spread(np.hstack(f), SAMPLE)] for name, f in shown.items()}
        for segment, frames in alternating:
            others = [seen for name, seen in samples.items() if name != segment.expression]
            ticks_seen, takes = calibration.ticks[frames], segment.takes
            given = None if takes is None else np.searchsorted(ticks_seen, takes).tolist()
            phases[frames], inside[frames] = _alternation(
                features[frames], mirrored[frames], steady[frames], others, given
            )

    at_rest = np.hstack([np.flatnonzero(phases == Phase.REST), *(f for _, f in resting)])
    if len(at_rest):
        rest, white = pca.rows[spread(at_rest, SAMPLE)].mean(axis=0), pca.whitening()
        for segment, frames in expressive:
            if segment.pattern == "held":
                phases[frames] = _ramps((pca.rows[frames] - rest) @ white, steady[frames])
                inside[frames] = phases[frames] == Phase.APEX

    ticks = tuple(
        _spans(calibration.ticks[own], inside[own]) if segment.takes is None else [*segment.takes]
        for number, segment in enumerate(calibration.segments)
        for own in [calibration.segment_of == number]
    )
    return Takes(phases, inside, ticks)


def _is_expressive(segment: CalibrationSegment) -> bool:
    return segment.expression not in (None, NEUTRAL) and len(segment.faces) >= MIN_TICKS


def _spans(ticks: IntArray, inside: BoolArray) -> list[Span]:
    return [(int(ticks[a]), int(ticks[b - 1]) + 1) for a, b in runs_of(np.flatnonzero(inside))]


def _alternation(
    rows: FloatArray,
    mirrored: FloatArray,
    steady: BoolArray,
    others: Sequence[FloatArray],
    given: Sequence[Span] | None,
) -> tuple[IntArray, BoolArray]:
    """Return the phases of an alternating segment's frames, and a mask of those in a take.

    `given` are the takes that a person marked, if any.
    """
    inside = np.zeros(len(rows), bool)
    for start, end in [] if given is None else given:
        inside[start:end] = True
    if inside[steady].all():
        return np.full(len(rows), Phase.APEX), inside
    if inside[steady].any():
        rest, apex = (np.median(rows[steady & side], axis=0) for side in (~inside, inside))
    else:
        sample = rows[spread(np.flatnonzero(steady), SAMPLE)]
        # With no other recording to compare with, assume that this one starts at rest.
        rest, apex = _rest_and_apex(sample, others or [sample[:3]])
    moved, line = _without_blinks(rows, steady) - rest, apex - rest
    along, distance = _along(moved, line), np.linalg.norm(moved, axis=1)
    length = float(np.linalg.norm(line))

    if given is None:
        if length < MIN_MOVEMENT:  # it is held after all
            return np.full(len(rows), Phase.APEX), ~inside
        noise = noise_of(along[2:] - along[:-2])
        # A take may be on the other side of the face, and may touch either end.
        at_rest = distance <= np.quantile(distance, REST)
        mirrored = _without_blinks(mirrored, steady)
        other_side = _along(mirrored - mirrored[at_rest].mean(axis=0), line)
        padded = np.r_[0, np.maximum(along, other_side), 0]
        least = np.maximum(MIN_DIP * padded, max(REST, min(MIN_RISE * noise, HALF)))
        for rise in rises(padded, least, MIN_TAKE_TICKS):
            inside[rise.start - 1 : rise.end - 1] = True

    still = ~inside & (distance < max(HALF * length, 2 * np.median(distance[along < HALF])))
    still &= (along < REST) | (length < MIN_MOVEMENT)
    phases = np.where(still, Phase.REST, Phase.NEITHER)
    for start, end in runs_of(np.flatnonzero(inside)):
        take = moved[start:end]
        peak = take[distance[start:end] >= np.median(distance[start:end])].mean(axis=0)
        is_odd = peak @ line < HALF * length**2
        # Noise would enter a category that lay too near to rest.
        if given is not None or not is_odd or np.linalg.norm(peak) > MIN_MOVEMENT:
            reached = _along(take, peak) > APEX
            phases[start:end][reached] = Phase.ODD_APEX if is_odd else Phase.APEX
    return phases, inside


def _rest_and_apex(rows: FloatArray, others: Sequence[FloatArray]) -> tuple[FloatArray, FloatArray]:
    """Return the mean features at rest and at the apex. Rest is the end nearer to `others`."""
    novelty = np.mean([euclidean_distances(rows, seen).min(axis=1) for seen in others], axis=0)
    low, high = np.quantile(novelty, [0.2, 0.8])
    rest, apex = rows[novelty <= low].mean(axis=0), rows[novelty >= high].mean(axis=0)
    # Refine both ends, so that they average all repetitions rather than the most extreme.
    for _ in range(3):
        along = (rows - rest) @ (apex - rest)
        middle = np.sum((apex - rest) ** 2) / 2
        near, far = along[along < middle], along[along >= middle]
        if not len(near) or not len(far):
            break
        rest = rows[along <= np.quantile(near, 0.7)].mean(axis=0)
        apex = rows[along >= np.quantile(far, 0.3)].mean(axis=0)
    return rest, apex


def _ramps(moved: FloatArray, steady: BoolArray) -> IntArray:
    """Return the phases of a held segment's frames, given as whitened differences from rest.

    A stretch from another visit differs from rest by that visit's light too. So each end is
    measured along its own movement to the apex, in which the light has no part.
    """
    moved = _without_blinks(moved, steady)
    distance = np.linalg.norm(moved, axis=1)
    apex = moved[distance >= np.quantile(distance, 0.7)].mean(axis=0)
    phases = np.full(len(moved), Phase.APEX)
    sway = np.quantile(np.linalg.norm(moved - apex, axis=1), 0.4)
    for order in (slice(None), slice(None, None, -1)):
        frames, ramp = moved[order], apex - moved[order][0]
        length = np.linalg.norm(ramp)
        if length > max(
            MIN_MOVEMENT, MIN_RAMP_OVER_SWAY * sway
        ) and ramp @ apex > MIN_RAMP_COSINE * length * np.linalg.norm(apex):
            along = frames @ ramp / (apex @ ramp)
            before = along[: np.argmax(along > APEX)]
            phases[order][: len(before)] = np.where(before < REST, Phase.REST, Phase.NEITHER)
    return phases


def _without_blinks(rows: FloatArray, steady: BoolArray) -> FloatArray:
    """Replace each blink's rows with the next steady row, so that they take its phase."""
    kept = np.flatnonzero(steady)
    return rows[kept[np.searchsorted(kept, np.arange(len(rows))).clip(max=len(kept) - 1)]]


def _along(moved: FloatArray, line: FloatArray) -> FloatArray:
    return median_filter(moved @ line / max(float(line @ line), 1e-9), 3, mode="nearest")
