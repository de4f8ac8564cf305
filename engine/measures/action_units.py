"""Action units, as a linear read-out of the face's features. `learning.read_out` learns it.

The read-out gives scores. Being linear, they let a person's rest be subtracted afterwards, and only
then does a curve turn them into strengths.
"""

from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np

from engine.face.faces import Faces
from engine.measures.features import antisymmetric_terms, side_features, symmetric_terms
from engine.records import Record
from engine.types import FloatArray

UNITS = {
    "au01": "inner brows up",
    "au02": "outer brows up",
    "au04": "brows down",
    "au05": "upper lids up",
    "au06": "cheeks up",
    "au07": "lids tight",
    "au09": "nose wrinkled",
    "au10": "upper lip up",
    "au12": "lip corners up",
    "au14": "dimples",
    "au15": "lip corners down",
    "au17": "chin up",
    "au18": "lips puckered",
    "au20": "lips stretched",
    "au23": "lips tight",
    "au25": "lips apart",
    "au26": "jaw dropped",
    "au28": "lips sucked in",
    "au43": "eyes shut",
}
INDEX = {unit: number for number, unit in enumerate(UNITS)}
SIDED = ("au01", "au02", "au12", "au14", "au43")
"""The units whose two sides can be told apart to r = 0.7. AU4, 6, 15 and 20 fall just short."""
UPPER_FACE = ("au01", "au02", "au04", "au05", "au07", "au43")
"""The units that are read from the brows and eyes alone, and so also over a mask."""

WEIGHTS = Path(__file__).with_name("read_out.npz")
_CHUNK = 200  # faces whose features are in memory at once


class UnitScores(NamedTuple):
    """The read-out's scores, measured from an average face at rest.

    Attributes:
        units: (n, `UNITS`) for the mean of both sides.
        asymmetry: (n, `SIDED`) the picture's right minus its left.
        lids: (n, sides) each eye's pitch in degrees, as far as its lids and appearance show it.
    """

    units: FloatArray
    asymmetry: FloatArray
    lids: FloatArray


@dataclass(frozen=True)
class ReadOut(Record):
    """The learnt weights, and what is known of the scores that they give.

    Attributes:
        weights, offsets: (symmetric terms, `UNITS`) and (`UNITS`,).
        side_weights: (antisymmetric terms, `SIDED`).
        lid_weights: (side features,) for the pitch of one eye.
        gaze_weights: (3,) for that eye's `gaze_pitch_cues`, and a constant.
        curves: (3, `UNITS`) each unit's knee, and its gains below and above it.
        responses: (`UNITS`, `UNITS`) the scores that each unit gives at a strength of 1.
        between_people: (`UNITS`, `UNITS`) the covariance of the scores of resting faces.
        within_person: the covariance that light, pose and style add to one person's scores.
        movements: (`UNITS`, `KEY_POINTS`, 2) how far each unit moves one side of the face.
    """

    weights: FloatArray
    offsets: FloatArray
    side_weights: FloatArray
    lid_weights: FloatArray
    gaze_weights: FloatArray
    curves: FloatArray
    responses: FloatArray
    between_people: FloatArray
    within_person: FloatArray
    movements: FloatArray

    def read(self, faces: Faces) -> UnitScores:
        """Return the scores of each face."""
        found = UnitScores(*(np.empty((len(faces), size)) for size in (len(UNITS), len(SIDED), 2)))
        for start in range(0, len(faces), _CHUNK):
            some = slice(start, start + _CHUNK)
            # In double precision, so that the result does not depend on the batch.
            sides, pose = side_features(faces.take(some)).astype(float), faces.pose[some]
            found.units[some] = symmetric_terms(sides, pose) @ self.weights + self.offsets
            found.asymmetry[some] = antisymmetric_terms(sides, pose) @ self.side_weights
            found.lids[some] = sides @ self.lid_weights
        return found

    def strengths(self, scores: FloatArray, units: tuple[str, ...] = tuple(UNITS)) -> FloatArray:
        """Turn scores from rest, (n, units), into strengths: about 0 at rest and 1 when strong.

        A small score is as often noise as action, and counts for less than a large one. The curve
        always rises, so no order or contrast changes its sign.
        """
        knee, below, above = self.curves[:, [INDEX[unit] for unit in units]]
        return below * scores + (above - below) * np.maximum(scores - knee, 0)

    def undamped(self, strengths: FloatArray, unit: str) -> FloatArray:
        """Undo the curve's damping of small scores, for one unit or its sides.

        The result is in proportion to the score, with the gain that the curve has above its knee.
        So a change in it is the same from whichever rest the strengths were measured.
        """
        knee, below, above = self.curves[:, INDEX[unit]].astype(float)
        return strengths + (above / below - 1) * np.minimum(strengths, below * knee)

    def side_strengths(self, scores: FloatArray, asymmetry: FloatArray) -> FloatArray:
        """Return each side's strengths, (sides, n, `SIDED`), from scores and their asymmetry."""
        mean = scores[:, [INDEX[unit] for unit in SIDED]]
        return np.array([self.strengths(mean + side * asymmetry, SIDED) for side in (-0.5, 0.5)])


@cache
def default_read_out() -> ReadOut:
    with np.load(WEIGHTS, allow_pickle=False) as arrays:
        return ReadOut.from_arrays(dict(arrays))
