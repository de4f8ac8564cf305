"""The measures table: pose, gaze, blinks, speech and action units of any face.

`Measurements` are stored as they were read. Rest and mirroring are applied here, so that either
can change without reading the video again.
"""

from collections.abc import Iterable, Iterator, Sequence
from itertools import pairwise
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from engine.face.faces import Faces
from engine.measures.action_units import SIDED, UNITS, UPPER_FACE, ReadOut, default_read_out
from engine.measures.expressions import name_expressions
from engine.measures.gestures import nods_and_shakes
from engine.measures.measurements import Measurements
from engine.measures.outlines import drawing
from engine.measures.rest import Rest, estimate_rest, rest_of, split_rest
from engine.video.clock import Clock
from engine.video.faults import Stretch
from engine.video.ticks import RATE
from femap.analysis import LEAD_IN, RECORDING, TICKS_PER_CHUNK, Analysis, face_status
from femap.columns import Column, table

if TYPE_CHECKING:
    import pandas as pd

__all__ = [
    "EXPRESSION",
    "FACE_MEASURES",
    "GROUPS",
    "MEASURES",
    "MEASURE_TRACKS",
    "Measurements",
    "Rest",
    "frame_table",
    "measure_parts",
    "measure_values",
    "overlay",
    "rest_of",
]

_SIDES = {"left": 1, "right": 0}  # the person's left is on the picture's right
_UNIT_SPAN = (-0.25, 1.25)
SYMMETRY_UNITS = ("au02", "au12")
"""The brow and the lip corner, whose sides give `symmetry` and `asymmetry`."""
GESTURES = {"nod": "down and up, three times or more", "shake": "sideways, three times or more"}
GROUPS = WHOLE, UPPER, LOWER, SIDES, HEAD = (
    *("Whole face", "Brows, eyes and nose", "Mouth", "Each side", "Head and gaze"),
)


def _pixels(name: str, meaning: str) -> Column:
    return Column(name, "number", f"{meaning}, in the upright frame.", "pixels", 1)


def _track(
    group: str,
    title: str,
    name: str,
    meaning: str,
    unit: str,
    decimals: int,
    span: tuple[float, float] = (0, 1),
) -> Column:
    return Column(
        name, "number" if decimals else "integer", meaning, unit, decimals, title, span, group
    )


def _angle(name: str, meaning: str, title: str, limit: float) -> Column:
    return _track(HEAD, title, name, meaning, "degrees", 1, (-limit, limit))


def _unit(name: str, side: str = "") -> Column:
    number, action = int(name[2:]), UNITS[name]
    where = f", on the person's {side}" if side else ""
    meaning = f"An estimate of action unit {number} ({action}){where}. It is not clipped."
    group = SIDES if side else UPPER if number <= 9 or name in UPPER_FACE else LOWER
    title, name = f"AU{number} {side or action}", f"{name}_{side}" if side else name
    return _track(group, title, name, meaning, "about 0 at rest, 1 when strong", 3, _UNIT_SPAN)


EXPRESSION = Column(
    "expression",
    "text",
    "neutral, anger, disgust, fear, happiness, sadness or surprise, where its usual action units "
    "clearly match. It says nothing of what was felt.",
    title="Expression",
    group=WHOLE,
)
FACE_MEASURES = [
    _pixels("face_x", "The face's centre from the left"),
    _pixels("face_y", "The face's centre from the top"),
    _pixels("face_width", "The face's width from temple to temple"),
    _angle("yaw", "The head's turn to the person's left.", "Head yaw", 45),
    _angle("pitch", "The head's turn upwards.", "Head pitch", 30),
    _angle("roll", "The head's tilt towards the left shoulder.", "Head roll", 30),
    _angle("gaze_yaw", "Open eyes' turn in the head, to the person's left.", "Gaze yaw", 30),
    _angle("gaze_pitch", "Open eyes' turn in the head, upwards.", "Gaze pitch", 30),
    *(
        _track(
            HEAD,
            f"Eye opening, {side}",
            f"eye_opening_{side}",
            f"The gap between the lids of the person's {side} eye.",
            *("eye widths", 3, (0, 0.6)),
        )
        for side in _SIDES
    ),
    _track(
        WHOLE,
        "Blink",
        "blink",
        "Whether both eyes blink between this row's time and the next row's.",
        *("0 or 1", 0),
    ),
    _track(
        WHOLE,
        "Speaking",
        "speaking",
        "Whether the person speaks, by their lips and any sound.",
        *("0 or 1", 0),
    ),
    *(
        _track(WHOLE, name.title(), name, f"Whether the head swings {way} in a row.", "0 or 1", 0)
        for name, way in GESTURES.items()
    ),
    *map(_unit, UNITS),
    *(_unit(name, side) for name in SIDED for side in _SIDES),
    _track(
        WHOLE,
        "Amplitude",
        "amplitude",
        "How far brows, lids and lips are from rest, as a root mean square.",
        *("face widths", 4, (0, 0.06)),
    ),
    EXPRESSION,
    _track(
        WHOLE,
        "Confidence",
        "confidence",
        "How far this row's face can be trusted, by its size, angle, sharpness and fit.",
        *("0 to 1", 2),
    ),
]
"""The columns that only a row with a face has."""

FACE = Column("face", "integer", "The person's number in the recording, from 0.")
MEASURES = [
    *(RECORDING, FACE),
    Column("time_s", "number", "Time since the first frame.", "s", decimals=4),
    Column("frame", "integer", "The source frame's number, from 0."),
    Column(
        "status",
        "text",
        "ok; obscured, where the face is turned too far or covered, and keeps the measures that "
        "can be read; doubted, where the recording seems to show someone else; no_face; or "
        "damaged.",
    ),
    *FACE_MEASURES,
    LEAD_IN,
]
MEASURE_TRACKS = [column for column in MEASURES if column.title and column is not EXPRESSION]
"""The numbers that are drawn against time."""
_NEED_THE_MOUTH = [
    *("speaking", "amplitude", "expression"),
    *(c.name for c in FACE_MEASURES if c.name[:4] in UNITS.keys() - UPPER_FACE),
]
_NEED_THE_EYES = [
    *("blink", "amplitude", "expression"),
    *(c.name for c in FACE_MEASURES if c.name.startswith(("gaze", "eye_opening", *UPPER_FACE))),
]


def measure_values(
    measurements: Measurements,
    rest: Rest | None = None,
    mirrored: bool = False,
    read_out: ReadOut | None = None,
) -> dict[str, NDArray[Any]]:
    """Return `status` and `FACE_MEASURES` for each face. What a cover hides is missing.

    Without a `rest`, units are measured from an average face. Faces differ too much in shape to do
    that for the amplitude, whose rest is estimated from the faces given. So pass a whole recording.
    """
    found = measurements.unmirrored() if mirrored else measurements
    read_out = read_out or default_read_out()
    scores, asymmetry = found.units.astype(float), found.asymmetry.astype(float)
    if rest is None:
        *_, rest_shape = split_rest(estimate_rest(found, read_out))
    else:
        rest_scores, rest_asymmetry, rest_shape = split_rest(rest)
        scores, asymmetry = scores - rest_scores, asymmetry - rest_asymmetry
    sides = read_out.side_strengths(scores, asymmetry)
    swings = nods_and_shakes(found.seconds, measurements.pose, found.to_frame, found.blink)
    numbers: dict[str, NDArray[Any]] = {
        **dict(zip(("face_x", "face_y"), found.centres.T, strict=True)),
        "face_width": found.widths,
        **dict(zip(("yaw", "pitch", "roll"), found.pose.T, strict=True)),
        **dict(zip(("gaze_yaw", "gaze_pitch"), found.gaze.T, strict=True)),
        **{f"eye_opening_{side}": found.eye_opening[:, i] for side, i in _SIDES.items()},
        "blink": found.blink,
        "speaking": found.speaking,
        **dict(zip(GESTURES, swings, strict=True)),
        **dict(zip(UNITS, read_out.strengths(scores).T, strict=True)),
        **{
            f"{unit}_{side}": sides[i, :, number]
            for number, unit in enumerate(SIDED)
            for side, i in _SIDES.items()
        },
        "amplitude": np.sqrt(np.square(found.shape - rest_shape).sum(axis=3).mean(axis=(1, 2))),
        "confidence": found.confidence,
    }
    values = {name: each.astype(float) for name, each in numbers.items()}
    values["expression"] = name_expressions(scores, rest is not None, read_out, found.speaking)
    for names, seen in ((_NEED_THE_MOUTH, found.mouth_seen), (_NEED_THE_EYES, found.eyes_seen)):
        for name in names:
            values[name][~seen] = np.nan
    return {"status": face_status(found.readable), **values}


def measure_parts(
    measurements: Measurements,
    ticks: int,
    damaged: Sequence[Stretch],
    rest: Rest | None = None,
    mirrored: bool = False,
    recording: str | None = None,
    *,
    doubted: bool = False,
    lead_in: float = 0,
    values: dict[str, NDArray[Any]] | None = None,
) -> Iterator["pd.DataFrame"]:
    """Yield a reading's measures table, with a row for every tick, a few minutes at a time.

    Only the ticks with a face have a `frame`. A caller who has the `measure_values` may pass them
    in place of `rest` and `mirrored`.
    """
    clock = Clock()
    for tick in range(ticks):
        clock.add(tick / RATE)
    for start, end in damaged:
        clock.damaged[start:end] = b"\1" * len(clock.damaged[start:end])
    values = values or measure_values(measurements, rest, mirrored)
    values = values | {"status": face_status(measurements.readable, doubted)}
    for start, end in pairwise([*range(0, ticks, TICKS_PER_CHUNK), ticks]):
        part = rows(measurements, values, clock, np.arange(start, end))
        yield table(
            MEASURES, part | {"recording": recording, "face": 0, "lead_in_s": lead_in or None}
        )


def frame_table(
    analysis: Analysis | None, measures: Iterable["pd.DataFrame"] | None, method: str = "femap"
) -> "pd.DataFrame":
    """Join a recording's labels with its `measure_parts`. Either may be missing."""
    import pandas as pd

    measured = pd.concat(measures, ignore_index=True) if measures else pd.DataFrame()
    if analysis is None:
        return measured
    return analysis.frames([method]).join(measured.filter([c.name for c in FACE_MEASURES]))


def rows(
    measurements: Measurements, values: dict[str, NDArray[Any]], clock: Clock, ticks: NDArray[Any]
) -> dict[str, NDArray[Any]]:
    """Return one person's `measure_values` at some ticks, whether or not those have a face."""
    seen, faces = measurements.at(ticks)
    data = {column.name: np.full(len(ticks), np.nan) for column in FACE_MEASURES}
    data["expression"] = np.full(len(ticks), None, object)
    data["time_s"] = np.asarray(clock.seconds)[ticks]
    frames = np.asarray(clock.frames)[ticks]
    data["frame"] = np.where(frames < 0, np.nan, frames)
    data["status"] = np.where(np.asarray(clock.damaged)[ticks], "damaged", "no_face").astype(object)
    for name, each in (values | {"frame": measurements.frames}).items():
        data[name][seen] = each[faces]
    return data


def overlay(faces: Faces, measurements: Measurements) -> dict[int, dict[str, Any]]:
    """Return each tick's `mesh` and `gaze` as [x, y] polylines, in shares of the upright frame."""
    seen, places = measurements.at(faces.ticks)
    mesh, gaze = drawing(faces.points[seen], measurements.take(places))
    lines = [line.round(4).tolist() for line in mesh]
    return {
        tick: {"mesh": [line[i] for line in lines], "gaze": gaze[i].round(4).tolist()}
        for i, tick in enumerate(faces.ticks[seen].tolist())
    }
