"""The mesh and the gaze as a few lines, for drawing on the video."""

import numpy as np

from engine.face.alignment import EXPRESSION_WINDOW
from engine.measures.measurements import Measurements
from engine.types import FloatArray

OUTLINES = (
    (10, 297, 284, 389, 454, 361, 397, 379, 400, 152, 176, 150, 172, 132, 234, 162, 54, 67, 10),
    (70, 63, 105, 66, 107),  # brows
    (300, 293, 334, 296, 336),
    (33, 160, 159, 158, 133, 153, 145, 144, 33),  # eyes
    (263, 387, 386, 385, 362, 380, 374, 373, 263),
    (168, 197, 5, 4),  # nose
    (129, 98, 2, 327, 358),
    (61, 40, 37, 0, 267, 270, 291, 321, 314, 17, 84, 91, 61),  # lips
    (78, 81, 13, 311, 308, 402, 14, 178, 78),
)
_GAZE_LENGTH = 1.2 * EXPRESSION_WINDOW.eye_distance


def drawing(points: FloatArray, measurements: Measurements) -> tuple[list[FloatArray], FloatArray]:
    """Return each outline as (n, points, 2), and the lines of sight as (n, eyes, ends, 2).

    `points` are the faces' aligned meshes. A line of sight follows head and eyes together.
    """
    maps = measurements.to_frame.astype(float)

    def in_frame(aligned: FloatArray) -> FloatArray:
        return aligned @ maps[:, :, :2].transpose(0, 2, 1) + maps[:, None, :, 2]

    angles = np.radians((measurements.pose[:, :2] + measurements.gaze).astype(float))
    # Shut or covered eyes get a line of no length.
    angles = np.nan_to_num(angles) * measurements.eyes_seen[:, None]
    irises = measurements.irises.astype(float)
    ends = irises + _GAZE_LENGTH * np.sin(angles)[:, None] * (1, -1)
    mesh = [in_frame(points[:, line, :2]) for line in OUTLINES]
    return mesh, np.stack([in_frame(irises), in_frame(ends)], axis=2)
