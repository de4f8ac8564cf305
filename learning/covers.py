"""Learn to tell a covered mouth from a bare one: `python -m learning.covers`.

The examples are real faces, and the project's drawn ones, with and without covers drawn on them.
It prints how often each kind is called covered, by folds of people, and then saves the model.
"""

import zlib
from collections.abc import Iterable, Iterator
from copy import deepcopy
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np
import pandas as pd
from sklearn.linear_model import LogisticRegression
from sklearn.preprocessing import StandardScaler

from engine.face.finder import FaceFinder
from engine.face.mouth import MODEL_FILE
from engine.face.picture import Picture
from engine.types import BoolArray, FloatArray, ImageArray
from femap.drawing import EXPRESSIONS, PEOPLE, draw_face
from femap.face_models import face_weights
from learning.data import data_folder
from learning.drawn_covers import COVERS, FACE, NO_COVERS, Canvas, hand, mask, poor_camera

REALLY_COVERED = {91, 316, 424, 425, 492, 588, 667, 772, 916, 970, 982, 1112, 1116, 1136, 1200}
REALLY_COVERED |= {1207, 1223, 1345, 1352, 1395, 1435, 1556, 1668, 1685, 1775, 3127}
"""Stills of `everyone/` with something over the mouth.

They are model-labelled, from the 84 that a first model scored highest, so a score on them flatters.
"""
_PARTLY_COVERED = {401, 679, 1117, 1188, 1483, 1670, 1770}  # left out

_COVERED_KINDS = ["real cover", "real cover, poor camera", *(draw.__name__ for draw in COVERS)]
_MAX_YAW = 45  # by MediaPipe: in profile the mesh misses the lips, as it does under a cover
_COPIES_OF_REAL_COVERS = 12
_PENALTY = 100
_FOLDS = 5


class Photo(NamedTuple):
    person: str
    group: str
    image: ImageArray
    covered: bool = False


class Example(NamedTuple):
    person: str
    group: str
    kind: str
    features: FloatArray


def photos(data: Path) -> Iterator[Photo]:
    table = pd.read_csv(data / "everyone" / "faces.csv")
    for row in table[table.found == 1].itertuples():
        number = int(Path(row.file).stem)
        covered = number in REALLY_COVERED
        if covered or (abs(row.yaw) <= _MAX_YAW and number not in _PARTLY_COVERED):
            yield Photo(row.file, row.race, _read(data / "everyone" / row.file), covered)
    for file in sorted(data.glob("turned/*/*.jpg")):
        yield Photo(file.parent.name, "turned", _read(file))
    for person in range(len(PEOPLE)):
        for expression in EXPRESSIONS:
            yield from [Photo(f"drawn {person}", "drawn", draw_face(expression, person))] * 3


def _read(file: Path) -> ImageArray:
    return np.asarray(cv2.imread(str(file)), np.uint8)


def examples(photos: Iterable[Photo], finder: FaceFinder, seed: int = 0) -> Iterator[Example]:
    """Yield each photo as it is, and then changed in several ways."""
    rng = np.random.default_rng(seed)
    for person, group, image, covered in photos:
        picture = Picture(image)
        if not (faces := finder.search(picture, [picture.whole])):
            continue
        face = max(faces, key=lambda face: face.region.side)
        yield Example(person, group, "real cover" if covered else "bare", face.mesh.lip_features)
        # Masks and hands come more often, since the mesh gives up on about half of them.
        chosen = [rng.choice(np.array(kinds), 2) for kinds in (NO_COVERS, COVERS)]
        drawings = [None, *np.concatenate(chosen), mask, hand]
        plain = Canvas.of(face)
        for draw in [None] * _COPIES_OF_REAL_COVERS if covered else drawings:
            canvas = deepcopy(plain)
            if draw:
                draw(canvas, rng)
            poor_camera(canvas, rng)
            changed = canvas.image[:, :: rng.choice([1, -1])]
            if found := finder.look_at(Picture(np.ascontiguousarray(changed)), FACE):
                as_it_is = "real cover, poor camera" if covered else "bare, poor camera"
                kind = draw.__name__ if draw else as_it_is
                yield Example(person, group, kind, found.mesh.lip_features)


def fit(features: FloatArray, covered: BoolArray) -> tuple[FloatArray, float]:
    """Return the weights and bias of a logistic model, for features that are not scaled."""
    scaler = StandardScaler().fit(features)
    model = LogisticRegression(C=1 / _PENALTY, max_iter=500)
    model.fit(scaler.transform(features), covered)
    weights = model.coef_[0] / scaler.scale_
    return weights.astype(np.float32), float(model.intercept_[0] - weights @ scaler.mean_)


def held_out_scores(features: FloatArray, covered: BoolArray, people: Iterable[str]) -> FloatArray:
    """Return each example's log odds, by a model that has not seen its person."""
    folds = np.array([zlib.crc32(person.encode()) % _FOLDS for person in people])
    scores = np.zeros(len(folds))
    for fold in range(_FOLDS):
        weights, bias = fit(features[folds != fold], covered[folds != fold])
        scores[folds == fold] = features[folds == fold] @ weights + bias
    return scores


def main() -> None:
    table = pd.DataFrame(examples(photos(data_folder()), FaceFinder(face_weights())))
    features, covered = np.stack(table.features), table.kind.isin(_COVERED_KINDS).to_numpy()
    table["called covered"] = held_out_scores(features, covered, table.person) > 0
    for rows, by in ((table, "kind"), (table[table.kind == "bare"], "group")):
        print(rows.groupby(by)[["called covered"]].agg(["mean", "size"]).round(3))
    weights, bias = fit(features, covered)
    np.savez(MODEL_FILE, weights=weights, bias=bias)


if __name__ == "__main__":
    main()
