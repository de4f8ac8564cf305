"""Learn the read-out of action units, and write it to `engine/measures/read_out.npz`.

It is a ridge regression. Synthetic people (`lifelike/`) show what each unit does. Real people's
stills (`turned/`) and neutral clips (`spoken/`), and turning heads, show
what must not move it.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np
import pandas as pd

from benchmarks.known_answers import data_folder
from engine.face.faces import Faces, FacesInFrame
from engine.face.reader import FaceReader
from engine.measures import geometry
from engine.measures.action_units import (
    CELLS,
    LOWER_POINTS,
    SIDED,
    UNITS,
    UPPER_POINTS,
    WEIGHTS,
    ReadOut,
    features,
)
from engine.types import FloatArray
from engine.video.ticks import RATE, Rate
from femap.interactive import one_thread
from femap.reading import face_weights

RIDGE = 0.003
MESH_SCALE = 60  # brings face widths to the size of the cells' values
IDENTITY, FILMED, TURNING, THREE_QUARTERS, SMILING = 0.1, 0.015, 0.1, 0.002, 0.1
"""The weight of each kind of example, beside 1 for the synthetic units."""
MEAN_SMILE = 0.3  # what the read-out gives the real smiles if it is not shown them
WARPS = {
    "au04": (0.01, {0: 1, 18: 2.5, 29: 0}),
    "au09": (0.5, {0: 1, 18: 1.5, 29: 0, 36: 0, 52: -2.5, 80: -3, 104: -1.5}),
}
"""Units that are also drawn on the real faces: the weight, and how far down each row moves.
Synthetic brows are thick and sharp, and the synthetic AU9 always parts the lips."""


class Source(NamedTuple):
    """What an output is read from: some rows of cells with the points in them, and how much the
    picture counts beside the mesh."""

    top: int
    bottom: int
    picture: float


_BROWS, _EYES, _MOUTH = Source(0, 4, 0.5), Source(2, 4, 0.5), Source(5, 12, 0.7)
SOURCES = {
    **dict.fromkeys(UNITS, _MOUTH),
    **dict.fromkeys(("au01", "au02", "au04"), _BROWS),
    "au05": _EYES,
    "au09": Source(0, 7, 0.35),
    "au12": Source(5, 12, 0.3),
    "gaze_pitch": Source(2, 4, 1.0),
}
RESCALED = ("au01", "au02", "au04", "au09", "au10", "au15", "au20", "au26")
"""Ridge shrinks its outputs, which is undone for these. Real eyes widen, and real lip corners
rise, further than the synthetic ones."""

_POINT_ROWS = [2] * len(UPPER_POINTS) + [10] * 13 + [6] * 3 + [7] * 2 + [12] * 2
assert len(_POINT_ROWS) == len(UPPER_POINTS) + len(LOWER_POINTS)
_CELL_SCALES = np.repeat([1, 1.7], [9, 8])  # gradients, creases
_ROWS = np.r_[np.repeat(_POINT_ROWS, 2), np.repeat(CELLS[0], len(_CELL_SCALES))]

Examples = tuple[FloatArray, FloatArray, float]
"""Features, outputs, and the weight of them all together."""


@cache
def faces_of(file: Path, rate: Rate = RATE) -> FacesInFrame:
    batches = FaceReader(file, face_weights(), rate=rate).batches_in_frame()
    return FacesInFrame.concatenate([FacesInFrame.none(), *batches])


def people_in(folder: Path) -> list[Path]:
    return sorted(path for path in folder.iterdir() if path.is_dir())


def neutral_clips(data: Path) -> list[Path]:
    return sorted((data / "spoken").glob("*-*-01_*.mp4"))


def learn(synthetic: Sequence[Path], real: Sequence[Path], clips: Sequence[Path]) -> ReadOut:
    """From the folders of some people in `lifelike/` and `turned/`, and some `neutral_clips`."""

    def stills(expression: str) -> list[FacesInFrame]:
        names = [f"{expression}-{view}.jpg" for view in ("front", "left", "right")]
        return [FacesInFrame.concatenate([faces_of(p / name) for p in real]) for name in names]

    front, left, right = stills("neutral")
    smiles = np.vstack(
        [
            features(smiling)[0] - features(plain)[0]
            for smiling, plain in zip(stills("smiling"), (front, left, right), strict=True)
        ]
    )
    neutral, neutral_sides = features(front)
    average = neutral.mean(axis=0)
    turned = [features(view) for view in (left, right)]
    acted = [_labelled(person / "actions.mp4") for person in synthetic]
    turning = [_labelled(person / "turning.mp4") for person in synthetic]
    filmed = np.vstack([features(_lips_shut(faces_of(clip, RATE)))[0] for clip in clips])
    share = 1 / len(synthetic)

    def examples(unit: str) -> Iterator[Examples]:
        for each in acted:
            yield each.mean - each.mean[each.at_rest].mean(axis=0), each.truth[unit], share
        for each in turning:
            yield _unmoved(_centred(each.mean[each.at_rest]), TURNING * share)
        at_rest = [each.mean[each.at_rest].mean(axis=0) for each in acted]
        yield _unmoved(np.vstack([neutral, *at_rest]) - average, IDENTITY)
        yield _unmoved(filmed - average, FILMED)
        yield _unmoved(np.vstack([_centred(mean) for mean, _ in turned]), IDENTITY)
        yield _unmoved(np.vstack([mean - neutral for mean, _ in turned]), THREE_QUARTERS)
        if unit in WARPS:
            weight, shifts = WARPS[unit]
            yield features(_warped(front, shifts))[0] - neutral, np.full(len(front), 0.8), weight
        if unit in ("au09", "au10", "au12"):  # a smile lifts the lip and the cheeks too
            yield smiles, np.full(len(smiles), MEAN_SMILE * (unit == "au12")), SMILING

    def side_examples(unit: str) -> Iterator[Examples]:
        for each in acted:
            lead = each.truth[f"{unit}_left"] - each.truth[f"{unit}_right"]
            yield _centred(each.difference), lead, share
        for each in turning:
            yield _unmoved(each.difference, TURNING * share)
        yield _unmoved(neutral_sides, IDENTITY)
        yield _unmoved(np.vstack([difference for _, difference in turned]), THREE_QUARTERS)

    def unit_weights(unit: str) -> FloatArray:
        given = list(examples(unit))
        weights = _ridge(given, _scales(SOURCES[unit]))
        slope = np.mean([(x @ weights) @ y / (y @ y) for x, y, _ in given[: len(acted)]])
        return weights / slope if unit in RESCALED else weights

    # Gaze has two more inputs: the iris's height in the eye, and the head's pitch.
    cues = geometry.gaze_pitch_cues(front)
    gaze_examples = [
        (_centred(np.hstack([x.mean, x.cues])), _centred(x.truth["gaze_pitch"]), weight * share)
        for group, weight in ((acted, 1), (turning, 0.3))
        for x in group
    ]
    gaze_examples.append(_unmoved(_centred(np.hstack([neutral, cues])), IDENTITY))
    gaze = _ridge(gaze_examples, np.r_[_scales(SOURCES["gaze_pitch"], mesh=10), 1000, 10])

    shapes = geometry.by_side(geometry.frontal_points(front.points), geometry.KEY_POINTS)
    sides = [_ridge(list(side_examples(unit)), _scales(SOURCES[unit])) for unit in SIDED]
    learnt = ReadOut(
        weights=np.column_stack([*map(unit_weights, UNITS), gaze[:-2]]),
        side_weights=np.column_stack(sides),
        gaze_weights=np.r_[gaze[-2:], -cues.mean(axis=0) @ gaze[-2:]],
        average=average,
        average_shape=shapes.mean(axis=(0, 1)),
    )
    return ReadOut.from_arrays({k: v.astype(np.float32) for k, v in learnt.to_arrays().items()})


class _Labelled(NamedTuple):
    mean: FloatArray
    difference: FloatArray
    cues: FloatArray
    truth: dict[str, FloatArray]
    at_rest: np.ndarray


@cache
def _labelled(video: Path) -> _Labelled:
    """Its frames without a blink."""
    faces = faces_of(video, "native")
    truth = pd.read_csv(video.with_suffix(".csv")).iloc[faces.ticks]
    faces, truth = faces.take(truth.blink.to_numpy() == 0), truth[truth.blink == 0]
    at_rest = truth.filter(regex="^au|intensity").sum(axis=1).to_numpy() == 0
    columns = {name: truth[name].to_numpy() for name in truth}
    return _Labelled(*features(faces), geometry.gaze_pitch_cues(faces), columns, at_rest)


def _lips_shut(faces: Faces) -> Faces:
    gaps = geometry.lip_gap(geometry.frontal_points(faces.points))
    return faces.take(np.argsort(gaps)[:5])


def _warped(faces: Faces, shifts: dict[int, float]) -> Faces:
    rows, down = np.array(list(shifts.items())).T
    height, width = faces.images.shape[1:]

    def middle(x: FloatArray) -> FloatArray:
        return np.exp(-(((x - width / 2) / 36) ** 4))

    points = faces.points.copy()
    points[..., 1] += np.interp(points[..., 1], rows, down) * middle(points[..., 0])
    y, x = np.mgrid[:height, :width].astype(np.float32)
    y -= np.interp(y, rows + down, down) * middle(x)
    border = cv2.BORDER_REPLICATE
    images = [cv2.remap(image, x, y, cv2.INTER_CUBIC, borderMode=border) for image in faces.images]
    return replace(faces, points=points, images=np.array(images))


def _scales(source: Source, mesh: float = MESH_SCALE) -> FloatArray:
    cells = source.picture * np.tile(_CELL_SCALES, len(CELLS[0]))
    inside = (source.top <= _ROWS) & (source.bottom >= _ROWS)
    return np.r_[np.full(2 * len(_POINT_ROWS), mesh), cells] * inside


def _ridge(examples: Sequence[Examples], scales: FloatArray) -> FloatArray:
    used = np.flatnonzero(scales)
    x = np.vstack([x[:, used] * scales[used] * (w / len(y)) ** 0.5 for x, y, w in examples])
    y = np.concatenate([y * (w / len(y)) ** 0.5 for _, y, w in examples])
    weights = np.zeros(len(scales))
    weights[used] = np.linalg.solve(x.T @ x + RIDGE * np.eye(len(used)), x.T @ y) * scales[used]
    return weights


def _unmoved(changes: FloatArray, weight: float) -> Examples:
    return changes, np.zeros(len(changes)), weight


def _centred(values: FloatArray) -> FloatArray:
    return values - values.mean(axis=0)


if __name__ == "__main__":
    with one_thread():
        data = data_folder()
        read_out = learn(
            people_in(data / "lifelike"), people_in(data / "turned"), neutral_clips(data)
        )
    np.savez_compressed(WEIGHTS, **read_out.to_arrays())
    print(f"Wrote {WEIGHTS}. If it changed, raise MEASURES_VERSION.")
