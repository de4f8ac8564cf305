"""The columns of OpenFace 2's table, and how the measures fill them.

Names, order, units, signs and decimals are those of its FeatureExtraction program. It has no empty
cells, so neither has this table.
"""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from engine.measures.action_units import UNITS
from engine.measures.camera import MIRRORED_ORDER, POINTS, place
from engine.types import FloatArray, IntArray
from femap.columns import Column

Values = Mapping[str, NDArray[Any]]

PRESENT = 0.3
"""The strength from which a unit counts as present."""
_TOP = 5  # of OpenFace's scale, which a strength of 1 reaches
_GRADED = (1, 2, 4, 5, 6, 7, 9, 10, 12, 14, 15, 17, 20, 23, 25, 26)


def _numbers(names: list[str], meaning: str, unit: str, decimals: int) -> list[Column]:
    return [Column(name, "number", meaning, unit, decimals) for name in names]


def _points(axes: str, meaning: str, unit: str) -> list[Column]:
    return _numbers([f"{axis}_{i}" for axis in axes for i in range(POINTS)], meaning, unit, 1)


_GAZE = [f"gaze_{eye}_{axis}" for eye in "01" for axis in "xyz"]
_GAZE_ANGLES = ["gaze_angle_x", "gaze_angle_y"]
_PLACE, _TURN = ([f"pose_{kind}{axis}" for axis in "xyz"] for kind in "TR")
_FLAT = _points("xy", "One of the 68 points, in the upright frame.", "pixels")
_SOLID = _points("XYZ", "One of the 68 points, from the camera.", "mm")
_INTENSITIES = {f"AU{n:02}_r": f"au{n:02}" for n in _GRADED} | {"AU45_r": "au43"}
_PRESENCES = {f"AU{n:02}_c": f"au{n:02}" for n in (*_GRADED, 28)} | {"AU45_c": "blink"}
_ACTIONS = UNITS | {"blink": "a blink"}

OPENFACE = [
    Column("frame", "integer", "The source frame's number, from 1."),
    Column("face_id", "integer", "The person's number in the recording, from 0."),
    Column("timestamp", "number", "Time since the first frame.", "s", 3),
    Column("confidence", "number", "How far the face can be trusted.", "0 to 1", 2),
    Column("success", "integer", "Whether the whole face was read.", "0 or 1"),
    *_numbers(_GAZE, "The line of sight in the camera's axes, alike for both eyes.", "", 6),
    *_numbers(_GAZE_ANGLES, "Its angle to the picture's right, and down.", "radians", 3),
    *_numbers(_PLACE, "The head's place to the right, below and before the camera.", "mm", 1),
    *_numbers(_TURN, "The head's turn down, to the picture's left, and clockwise.", "radians", 3),
    *_FLAT,
    *_SOLID,
    *(
        Column(name, "number", f"Intensity of: {_ACTIONS[own]}.", f"0 to {_TOP}", 2)
        for name, own in _INTENSITIES.items()
    ),
    *(
        Column(name, "integer", f"Presence of: {_ACTIONS[own]}.", "0 or 1")
        for name, own in _PRESENCES.items()
    ),
]


def bridged_gaze(seconds: FloatArray, values: Values) -> dict[str, FloatArray]:
    """Return one person's gaze, interpolated while their eyes are shut.

    Eyes that never open are taken to look where the head points.
    """
    bridged = {}
    for name in ("gaze_yaw", "gaze_pitch"):
        known = ~np.isnan(angles := values[name])
        between = np.interp(seconds, seconds[known], angles[known]) if known.any() else 0.0
        bridged[name] = np.where(known, angles, between)
    return bridged


def openface_rows(
    measures: Values, points: FloatArray, sizes: IntArray, mirrored: bool
) -> dict[str, NDArray[Any]]:
    """Turn whole frames' rows of the measures table, with `bridged_gaze`, into OpenFace's.

    Args:
        points: (rows, 68, 3) in pixels.
        sizes: (rows, 2) the upright frame's width and height.
        mirrored: the camera mirrors, so the points are flipped to agree with the angles.
    """
    seen = ~np.isnan(measures["face_width"])
    whole = (measures["status"] == "ok") & ~np.isnan(measures["au12"] + measures["au43"])
    data = {column.name: np.zeros(len(seen)) for column in OPENFACE}
    data["frame"], data["timestamp"] = measures["frame"] + 1, measures["time_s"]
    data["face_id"], data["success"] = measures["face"], whole.astype(float)
    data["confidence"] = np.where(whole, measures["confidence"], 0)
    for name, own in _INTENSITIES.items():
        data[name] = np.where(whole, _TOP * measures[own].clip(0, 1), 0)
    for name, own in _PRESENCES.items():
        data[name] = (whole & (measures[own] >= PRESENT)).astype(float)
    if seen.any():
        points, sizes = points[seen], sizes[seen]
        if mirrored:
            points = points[:, MIRRORED_ORDER]
            points[..., 0] = sizes[:, :1] - points[..., 0]
        faces = {name: each[seen] for name, each in measures.items()}
        for name, each in _geometry(faces, points, sizes).items():
            data[name][seen] = each
        for name in (*_GAZE, *_GAZE_ANGLES):
            data[name][~whole] = 0
    # OpenFace has no row for someone out of view. A frame with nobody keeps the row of face 0.
    frames = np.cumsum(is_first := measures["face"] == 0)
    kept = seen | (is_first & ~np.isin(frames, frames[seen]))
    return {name: each[kept] for name, each in data.items()}


def _geometry(faces: Values, points: FloatArray, sizes: IntArray) -> dict[str, FloatArray]:
    pose = np.column_stack([faces[name] for name in ("yaw", "pitch", "roll")])
    eyes = np.column_stack([faces["gaze_yaw"], faces["gaze_pitch"]])
    solid, angles, gaze = place(points, faces["face_width"], pose, eyes, sizes)
    sight = np.hstack([gaze, gaze, np.arctan2(gaze[:, :2], -gaze[:, 2:])])
    names = [*_GAZE, *_GAZE_ANGLES, *_PLACE, *_TURN, *(each.name for each in _FLAT + _SOLID)]
    by_axis = [*points[..., :2].transpose(2, 0, 1), *solid.transpose(2, 0, 1)]
    numbers = np.hstack([sight, solid.mean(axis=1), angles, *by_axis])
    return dict(zip(names, numbers.T, strict=True))
