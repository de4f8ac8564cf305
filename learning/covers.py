"""Learn to tell a covered mouth, and covered eyes, from bare ones: `python -m learning.covers`.

The examples are real faces, and the project's drawn ones, with and without covers drawn on them.
It prints how often each kind is called covered, by folds of people, and then saves the models.
"""

import zlib
from collections.abc import Callable, Iterable, Iterator, Sequence
from copy import deepcopy
from itertools import chain
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np
import pandas as pd
from numpy.random import Generator
from sklearn.linear_model import LogisticRegression
from sklearn.preprocessing import StandardScaler

from engine.face.covers import EYES, MOUTH, FacePart
from engine.face.finder import FaceFinder
from engine.face.picture import Picture
from engine.types import BoolArray, FloatArray, ImageArray
from femap.drawing import EXPRESSIONS, PEOPLE, draw_face
from femap.face_models import face_weights
from learning import acting
from learning import drawn_covers as drawn
from learning.data import data_folder
from learning.drawn_covers import FACE, Canvas, Drawing, poor_camera
from learning.head import Action, Head

# Stills of `everyone/`. They are model-labelled, from those that earlier models scored highest, so
# a score on them flatters. The doubtful ones are left out.
COVERED_MOUTHS = {91, 316, 424, 425, 492, 588, 667, 772, 916, 970, 982, 1112, 1116, 1136, 1200}
COVERED_MOUTHS |= {1207, 1223, 1345, 1352, 1395, 1435, 1556, 1668, 1685, 1775, 3127}
_DOUBTFUL_MOUTHS = {401, 679, 1117, 1188, 1483, 1670, 1770}
SUNGLASSES = {30, 47, 83, 93, 107, 151, 158, 209, 247, 260, 271, 344, 358, 364, 392, 530, 616, 692}
SUNGLASSES |= {721, 733, 752, 789, 805, 820, 855, 896, 907, 948, 953, 955, 968, 1022, 1034, 1059}
SUNGLASSES |= {1091, 1106, 1149, 1210, 1212, 1291, 1334, 1376, 1439, 1444, 1477, 1503, 1511, 1573}
SUNGLASSES |= {1607, 1662, 1710, 1746, 2609, 2832, 2927, 3366}
_DOUBTFUL_EYES = {102, 510, 517, 656, 972, 1234, 1428, 1593}

_COVERED_KINDS = ["real cover", "real cover, poor camera"]
_COVERED_KINDS += [draw.__name__ for draw in (*drawn.COVERS, *drawn.EYE_COVERS)]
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


def photos(data: Path, really_covered: set[int], doubtful: set[int]) -> Iterator[Photo]:
    table = pd.read_csv(data / "everyone" / "faces.csv")
    for row in table[table.found == 1].itertuples():
        number = int(Path(row.file).stem)
        covered = number in really_covered
        if covered or (abs(row.yaw) <= _MAX_YAW and number not in doubtful):
            yield Photo(row.file, row.race, _read(data / "everyone" / row.file), covered)
    for file in sorted(data.glob("turned/*/*.jpg")):
        yield Photo(file.parent.name, "turned", _read(file))
    for person in range(len(PEOPLE)):
        for expression in EXPRESSIONS:
            yield from [Photo(f"drawn {person}", "drawn", draw_face(expression, person))] * 3


def with_shut_eyes(data: Path, left_out: set[int]) -> Iterator[Photo]:
    """Yield resting photos that are made to shut their eyes, which must not pass for a cover."""
    head = Head(data / "head" / "head.npz")
    for photo in acting.resting_photos(data):
        is_left_out = photo.file.stem.isdecimal() and int(photo.file.stem) in left_out
        is_for_scoring = photo.file.parent.name == "tilted"
        if not (is_left_out or is_for_scoring) and (puppet := acting.puppet_of(photo, head)):
            rng = acting.random_for(f"{photo.person} {photo.file.name}")
            other = acting.random_action(rng)
            action = Action({**other.units, "au43": (1, 1)}, other.gaze)
            pixels, _ = puppet.act(action, acting.random_turn(rng), rng, True)
            yield Photo(photo.person, "shut eyes", pixels)


def _read(file: Path) -> ImageArray:
    return np.asarray(cv2.imread(str(file)), np.uint8)


def mouth_drawings(rng: Generator) -> list[Drawing]:
    # Masks and hands come more often, since the mesh gives up on about half of them.
    chosen = [rng.choice(np.array(kinds), 2) for kinds in (drawn.NO_COVERS, drawn.COVERS)]
    return [*np.concatenate(chosen), drawn.mask, drawn.hand]


def eye_drawings(rng: Generator) -> list[Drawing]:
    return [*drawn.NO_EYE_COVERS, *drawn.EYE_COVERS]


def examples(
    photos: Iterable[Photo], part: FacePart, drawings: Callable[[Generator], Sequence[Drawing]]
) -> Iterator[Example]:
    """Yield each photo as it is, and then changed in several ways."""
    finder, rng = FaceFinder(face_weights()), np.random.default_rng(0)
    for person, group, image, covered in photos:
        picture = Picture(image)
        if not (faces := finder.search(picture, [picture.whole])):
            continue
        face = max(faces, key=lambda face: face.region.side)
        as_it_is = "real cover" if covered else "bare"
        yield Example(person, group, as_it_is, face.mesh.features_at(part.places))
        chosen, plain = [None, *drawings(rng)], Canvas.of(face)
        for draw in [None] * _COPIES_OF_REAL_COVERS if covered else chosen:
            canvas = deepcopy(plain)
            if draw:
                draw(canvas, rng)
            poor_camera(canvas, rng)
            changed = canvas.image[:, :: rng.choice([1, -1])]
            if found := finder.look_at(Picture(np.ascontiguousarray(changed)), FACE):
                kind = draw.__name__ if draw else f"{as_it_is}, poor camera"
                yield Example(person, group, kind, found.mesh.features_at(part.places))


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


def learn(part: FacePart, found: Iterable[Example]) -> None:
    table = pd.DataFrame(found)
    features, covered = np.stack(table.features), table.kind.isin(_COVERED_KINDS).to_numpy()
    table["called covered"] = held_out_scores(features, covered, table.person) > 0
    for rows, by in ((table, "kind"), (table[table.kind == "bare"], "group")):
        print(rows.groupby(by)[["called covered"]].agg(["mean", "size"]).round(3))
    weights, bias = fit(features, covered)
    np.savez(part.model_file, weights=weights, bias=bias)


def main() -> None:
    data = data_folder()
    learn(MOUTH, examples(photos(data, COVERED_MOUTHS, _DOUBTFUL_MOUTHS), MOUTH, mouth_drawings))
    eyes = chain(
        photos(data, SUNGLASSES, _DOUBTFUL_EYES), with_shut_eyes(data, SUNGLASSES | _DOUBTFUL_EYES)
    )
    learn(EYES, examples(eyes, EYES, eye_drawings))


if __name__ == "__main__":
    main()
