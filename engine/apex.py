"""How far a person's face moves at the apex of each of their categories."""

from collections.abc import Sequence

import numpy as np

from engine.calibration import Calibration
from engine.features.sampling import spread
from engine.labels import NEUTRAL
from engine.measures import geometry
from engine.types import FloatArray, IntArray

_SAMPLE = 200  # frames of a category


def apex_amplitudes(
    calibration: Calibration, categories: Sequence[tuple[str, IntArray]]
) -> list[float | None]:
    """Return the median `amplitude` of each (label, frames), measured from the neutral frames.

    Every value is None if no category is neutral.
    """

    def shapes(frames: IntArray) -> FloatArray:
        points = calibration.faces(spread(frames, _SAMPLE)).points
        return geometry.by_side(geometry.frontal_points(points), geometry.KEY_POINTS)

    resting = [frames for label, frames in categories if label == NEUTRAL]
    if not resting:
        return [None] * len(categories)
    rest = np.median(shapes(np.sort(np.concatenate(resting))), axis=0)
    moves = (np.square(shapes(frames) - rest).sum(axis=3) for _, frames in categories)
    return [float(np.median(np.sqrt(each.mean(axis=(1, 2))))) for each in moves]
