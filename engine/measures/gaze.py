"""Where the eyes look within the head."""

import numpy as np

from engine.face.faces import FacesInFrame
from engine.measures import geometry
from engine.measures.action_units import SIDED, ReadOut, UnitScores
from engine.types import FloatArray

_SHUT = 0.6  # the strength of AU43 from which the lid hides the iris


def gaze_of(faces: FacesInFrame, scores: UnitScores, read_out: ReadOut) -> FloatArray:
    """Return (n, 2) degrees of yaw and pitch. They are NaN where the eyes are shut or winking."""
    *gains, constant = read_out.gaze_weights
    pitch = scores.lids + geometry.gaze_pitch_cues(faces) @ gains + constant
    gaze = np.column_stack([geometry.gaze_yaw(faces), pitch.mean(axis=1)])
    shut = read_out.side_strengths(scores.units, scores.asymmetry)[..., SIDED.index("au43")]
    return np.where((shut.max(axis=0) > _SHUT)[:, None], np.nan, gaze)
