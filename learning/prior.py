"""Learn the prior of the feature spaces, and write it to `engine/features/prior.npz`.

Each kind of example is a set of changes in one person's descriptors. Turns and smiles come from the
Face Research Lab London Set (DeBruine and Jones 2017, CC BY 4.0), whose photos also act random
units. Speech and actors' expressions come from Ardy Seto's videos (MIT). Synthetic videos add to
all of these, and side light and glasses are drawn onto real faces.
"""

from collections.abc import Callable, Iterator, Sequence
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.utils.extmath import randomized_svd

from engine.face.faces import Faces
from engine.features.descriptors import edges_and_shape
from engine.features.prior import ARRAYS, Prior, default_prior
from engine.labels import BASIC_LABELS, NEUTRAL
from engine.measures.features import MESH_FEATURES
from engine.types import FloatArray
from learning.data import data_folder, faces_of, learn_into, people_in
from learning.disguises import in_side_light, with_glasses
from learning.series import random_series
from learning.truth import PosedTruth

CIRCUMSTANCES, EXPRESSIONS = 160, 64
FOLDS = 3
MESH_ALONE = 9.0
"""The weight of expressions' changes of the mesh alone, which carry over best between people."""

Examples = tuple[FloatArray, float]
"""Changes of the descriptors, and the weight of their covariance."""


@cache
def _described(file: Path) -> FloatArray:
    return edges_and_shape(faces_of(file))


@cache
def _acted(person: Path) -> FloatArray:
    """Return the descriptors of a person's `Series`, as (4, actions, length)."""
    return np.array([edges_and_shape(faces) for faces in random_series(person)])


def _centred(rows: FloatArray) -> FloatArray:
    return rows - rows.mean(axis=0)


def _by_label(video: Path) -> dict[str, FloatArray]:
    """Return the descriptors of a synthetic video's clear frames, by label."""
    truth, ticks = PosedTruth.of(video), faces_of(video).ticks
    labels = np.where(truth.clear, truth.labels, "")[ticks]
    return {label: _described(video)[labels == label] for label in sorted(set(labels) - {""})}


def learn(data: Path, kept: Callable[[str], bool] = lambda _: True) -> Prior:
    """Learn the prior from the people whose codes are `kept`."""
    posed, lifelike, real = (
        [person for person in people_in(data / name) if kept(person.name)]
        for name in ("posed", "lifelike", "turned")
    )
    clips = pd.read_csv(data / "spoken" / "manifest.csv")
    clips = clips[clips.subject.map(kept)].assign(file=lambda c: data / "spoken" / c.file)
    clip_means = {
        key: np.array([_described(file).mean(axis=0) for file in group.file])
        for key, group in clips.groupby(["subject", "expression"])
    }
    front, relit, left, right = np.concatenate([_acted(person) for person in real], axis=1)

    def stills(name: str) -> FloatArray:
        return np.vstack([_described(person / f"{name}.jpg") for person in real])

    def circumstances() -> Iterator[Examples]:
        for shows in ("neutral", "smiling"):
            for side in ("left", "right"):
                yield stills(f"{shows}-{side}") - stills(f"{shows}-front"), 0.25
        yield np.vstack([left - front, right - front]), 0.6
        yield relit - front, 0.4
        for video, weight in (("talking.mp4", 8), ("turning.mp4", 2)):
            shown = (rows for person in lifelike for rows in _by_label(person / video).values())
            yield np.vstack([_centred(rows) for rows in shown]), weight
        yield np.vstack([_centred(_described(file)) for file in clips.file]), 1
        yield np.vstack([_centred(rows) for rows in clip_means.values()]), 1
        faces = Faces.concatenate(
            3 * [faces_of(file).aligned for p in real for file in sorted(p.glob("*-front.jpg"))]
            + [faces_of(file).aligned.take([0]) for file in clips.file]
        )
        plain, rng = edges_and_shape(faces), np.random.default_rng(0)
        yield edges_and_shape(in_side_light(faces, rng)) - plain, 0.5
        yield edges_and_shape(with_glasses(faces, rng)) - plain, 0.6

    def expressions() -> Iterator[Examples]:
        yield stills("smiling-front") - stills("neutral-front"), 0.25
        spoken = [rows - clip_means[actor, NEUTRAL] for (actor, _), rows in clip_means.items()]
        yield np.array([rows.mean(axis=0) for rows in spoken]), 4
        takes = [(_by_label(p / f"{x}.mp4"), x) for p in posed for x in BASIC_LABELS[1:]]
        yield np.array([t[x].mean(axis=0) - t[NEUTRAL].mean(axis=0) for t, x in takes]), 0.5
        # The mean of all four takes holds what an action looks like from any side.
        yield np.vstack([_centred(_acted(person).mean(axis=0)) for person in real]), 3

    shown = list(expressions())
    mesh = np.arange(front.shape[1]) < MESH_FEATURES
    shown += [(changes * mesh, MESH_ALONE * weight) for changes, weight in shown]
    return Prior(_leading(list(circumstances()), CIRCUMSTANCES), _leading(shown, EXPRESSIONS))


def _leading(examples: Sequence[Examples], count: int) -> FloatArray:
    rows = np.vstack([x * (weight / len(x)) ** 0.5 for x, weight in examples], dtype=np.float32)
    _, sizes, directions = randomized_svd(rows, count, random_state=0)
    return (sizes[:, None] * directions).astype(np.float32)


def unseen_by(person: str) -> Prior:
    """Return a prior that was learnt without this person."""
    number = _folds(data_folder()).get(person)
    return default_prior() if number is None else _without_fold(number)


@cache
def _folds(data: Path) -> dict[str, int]:
    lifelike = [person.name for person in people_in(data / "lifelike")]
    kinds = [
        lifelike,
        [person.name for person in people_in(data / "posed") if person.name not in lifelike],
        [person.name for person in people_in(data / "turned")],
        sorted(set(pd.read_csv(data / "spoken" / "manifest.csv").subject)),
    ]
    return {person: number % FOLDS for people in kinds for number, person in enumerate(people)}


@cache
def _without_fold(number: int) -> Prior:
    data = data_folder()
    return learn(data, lambda person: _folds(data)[person] != number)


if __name__ == "__main__":
    learn_into(ARRAYS, learn, version="features")
