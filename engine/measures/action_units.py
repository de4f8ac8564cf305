"""Action units, as a linear read-out of the mesh and of the picture's edges and creases.

Being linear, it lets a person's rest be subtracted afterwards.
`python -m benchmarks.accuracy.read_out` learns the weights.
"""

from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np

from engine.face.faces import Faces
from engine.measures.geometry import Pairs, by_side, frontal_points
from engine.records import Record
from engine.types import FloatArray

UNITS = {
    "au01": "inner brows up",
    "au02": "outer brows up",
    "au04": "brows down",
    "au05": "upper lids up",
    "au09": "nose wrinkled",
    "au10": "upper lip up",
    "au12": "lip corners up",
    "au15": "lip corners down",
    "au20": "lips stretched",
    "au26": "jaw dropped",
}
SIDED = ("au02", "au12")
UPPER_FACE = ("au01", "au02", "au04", "au05")
"""The units that are read without the mouth."""

WEIGHTS = Path(__file__).with_name("read_out.npz")

UPPER_POINTS: Pairs = (
    *((70, 300), (63, 293), (105, 334), (66, 296), (107, 336)),  # brows
    *((46, 276), (53, 283), (52, 282), (65, 295), (55, 285)),
    *((160, 387), (159, 386), (158, 385), (144, 373), (145, 374), (153, 380)),  # lids
)
LOWER_POINTS: Pairs = (
    *((61, 291), (40, 270), (37, 267), (0, 0), (91, 321), (84, 314), (17, 17)),  # lips
    *((78, 308), (81, 311), (13, 13), (178, 402), (14, 14), (57, 287)),
    *((98, 327), (129, 358), (2, 2), (205, 425), (50, 280), (152, 152), (172, 397)),  # nose, jaw
)
CELLS = np.nonzero(np.arange(6) >= np.array([0, 1, 1, 1, 1, 1, 2, 2, 2, 2, 2, 3, 3])[:, None])
"""The rows and columns of the cells in the picture's left half that hold no background."""
_CHUNK = 200  # faces whose features are in memory at once


def side_features(faces: Faces) -> tuple[FloatArray, FloatArray]:
    """The mesh (n, sides, points, 2) and the cells (n, sides, cells, values).

    The second side is mirrored, so that both read alike.
    """
    # Here, because numba is slow to import and most users of this module read no faces.
    from engine.features.descriptors import crease_strengths
    from engine.features.gradients import gradient_histograms

    def halves(cells: FloatArray) -> FloatArray:
        rows, columns = CELLS
        mirrored = cells[:, rows, -1 - columns][..., -np.arange(cells.shape[-1])]
        both = np.stack([cells[:, rows, columns], mirrored], axis=1)
        return both.reshape(len(cells), 2, len(rows), -1)

    cells = halves(gradient_histograms(faces.images)), halves(crease_strengths(faces.images))
    mesh = by_side(frontal_points(faces.points), [*UPPER_POINTS, *LOWER_POINTS])
    return mesh, np.concatenate(cells, axis=3)


def features(faces: Faces) -> tuple[FloatArray, FloatArray]:
    """(n, features) twice: the mean of both sides, and the picture's right minus its left."""
    sides = np.concatenate([x.reshape(len(faces), 2, -1) for x in side_features(faces)], axis=2)
    return sides.mean(axis=1), sides[:, 1] - sides[:, 0]


@dataclass(frozen=True)
class ReadOut(Record):
    """Weights, and the average face at rest.

    Attributes:
        weights: (features, `UNITS` and the gaze's pitch) for the mean of both sides.
        side_weights: (features, `SIDED`) for their difference.
        gaze_weights: (3,) for `gaze_pitch_cues`, and a constant.
        average: (features,) the mean of both sides.
        average_shape: (`KEY_POINTS`, 2) one side of it.
    """

    weights: FloatArray
    side_weights: FloatArray
    gaze_weights: FloatArray
    average: FloatArray
    average_shape: FloatArray

    def read(self, faces: Faces) -> tuple[FloatArray, FloatArray, FloatArray]:
        """(n, `UNITS`); (n, `SIDED`) the picture's right minus left; the lids' part of gaze."""
        units, asymmetry = (
            np.empty((len(faces), len(UNITS) + 1)),
            np.empty((len(faces), len(SIDED))),
        )
        for start in range(0, len(faces), _CHUNK):
            some = slice(start, start + _CHUNK)
            mean, difference = features(faces.take(some))
            # In double precision, so that the result does not depend on the batch.
            units[some] = (mean - self.average) @ self.weights.astype(float)
            asymmetry[some] = difference @ self.side_weights.astype(float)
        return units[:, :-1], asymmetry, units[:, -1]


@cache
def default_read_out() -> ReadOut:
    with np.load(WEIGHTS, allow_pickle=False) as arrays:
        return ReadOut.from_arrays(dict(arrays))
