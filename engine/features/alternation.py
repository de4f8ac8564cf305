"""Where a recording that alternates with neutral is at rest, and where at its apex."""

import numpy as np
from scipy.ndimage import median_filter
from sklearn.metrics.pairwise import euclidean_distances

from engine.calibration import Calibration, CalibrationSegment
from engine.features.pca import PCABasis
from engine.features.sampling import spread
from engine.labels import NEUTRAL
from engine.types import FloatArray, IntArray

ONSET = 0.45
"""The fraction of the distance from rest to apex at which a frame counts as its expression."""
MIN_ALTERNATION_TICKS = 5
"""A shorter segment, such as a still, cannot hold both rest and expression."""
MIN_MOVEMENT = 4.0
"""The least distance from rest to apex, in noise standard deviations, that counts as movement."""
SAMPLE = 300


def _alternates(segment: CalibrationSegment) -> bool:
    return (
        segment.pattern == "alternating"
        and segment.expression not in (None, NEUTRAL)
        and len(segment.faces) >= MIN_ALTERNATION_TICKS
    )


def strengths(calibration: Calibration, pca: PCABasis) -> FloatArray:
    """Each frame's position from rest (0) to its segment's apex (1); 1 in other segments."""
    strength = np.ones(len(calibration))
    alternating = [span for span in calibration.spans() if _alternates(span[0])]
    if not alternating:
        return strength

    features = pca.rows @ pca.unguided_axes()

    def sample(frames: IntArray) -> FloatArray:
        return features[spread(frames[~pca.blinks[frames]], SAMPLE)]

    places = _frames_with_rest(calibration)
    references = {name: sample(frames) for name, frames in places.items()}
    for segment, frames in alternating:
        rows = sample(frames)
        others = [seen for name, seen in references.items() if name != segment.expression]
        # With no other recording to compare with, assume that this one starts at rest.
        rest, apex = _rest_and_apex(rows, others or [rows[:3]])
        line = apex - rest
        if np.linalg.norm(line) < MIN_MOVEMENT:
            continue
        along = median_filter((features[frames] - rest) @ line / (line @ line), 3, mode="nearest")
        if along.max() > ONSET:
            strength[frames] = along
    return strength


def _frames_with_rest(calibration: Calibration) -> dict[str | None, IntArray]:
    """By expression, the frames of the neutral and the alternating segments."""
    found: dict[str | None, list[IntArray]] = {}
    for segment, frames in calibration.spans():
        if segment.expression == NEUTRAL or _alternates(segment):
            found.setdefault(segment.expression, []).append(frames)
    return {name: np.concatenate(parts) for name, parts in found.items()}


def _rest_and_apex(rows: FloatArray, others: list[FloatArray]) -> tuple[FloatArray, FloatArray]:
    """The mean features at rest and at the apex. Rest is the end nearer to `others`."""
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
