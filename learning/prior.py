"""Learn the prior of the feature spaces, and write it to `engine/features/prior.npz`.

Each kind of example is a set of changes in one person's descriptors. Turns come from real stills
(`turned/`) and synthetic video (`lifelike/`), speech from `spoken/` and `lifelike/`, and another
day's light from `posed/`. Side light and glasses are drawn onto those faces.
"""

from collections.abc import Callable, Iterator, Sequence
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.utils.extmath import randomized_svd

from engine.face.faces import Faces
from engine.features.descriptors import edges_and_shape
from engine.features.geometry import frontal_shape
from engine.features.prior import ARRAYS, Prior, default_prior
from engine.labels import BASIC_LABELS, NEUTRAL
from engine.types import FloatArray
from learning.data import data_folder, faces_of, learn_into, people_in
from learning.disguises import in_side_light, with_glasses
from learning.truth import PosedTruth

CIRCUMSTANCES, EXPRESSIONS = 160, 40
FOLDS = 3
MESH_ALONE = 9.0
"""The weight of expressions' changes of the mesh alone, which carry over best between people."""

Examples = tuple[FloatArray, float]
"""Changes, and the weight of their covariance."""


@cache
def _described(file: Path) -> FloatArray:
    return edges_and_shape(faces_of(file)).astype(np.float32)


def _by_label(video: Path) -> dict[str, FloatArray]:
    """The descriptors of a synthetic video's clear frames."""
    truth, ticks = PosedTruth.of(video), faces_of(video).ticks
    labels = np.where(truth.clear, truth.labels, "")[ticks]
    return {label: _described(video)[labels == label] for label in sorted(set(labels) - {""})}


def _centred(rows: FloatArray) -> FloatArray:
    return rows - rows.mean(axis=0)


def learn(data: Path, kept: Callable[[str], bool] = lambda _: True) -> Prior:
    """From the people whose codes are `kept`."""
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
    means = {
        p.name: {label: _by_label(p / f"{label}.mp4")[label].mean(axis=0) for label in BASIC_LABELS}
        for p in posed
    }

    def from_first_visit(people: Sequence[Path], name: str) -> list[FloatArray]:
        return [
            rows - means[person.name][label]
            for person in people
            for label, rows in _by_label(person / name).items()
        ]

    def stills(name: str) -> FloatArray:
        return np.vstack([_described(person / f"{name}.jpg") for person in real])

    def circumstances() -> Iterator[Examples]:
        for shows in ("neutral", "smiling"):
            for side in ("left", "right"):
                yield stills(f"{shows}-{side}") - stills(f"{shows}-front"), 0.25
        yield np.vstack(from_first_visit(lifelike, "turning.mp4")), 1
        yield np.vstack(from_first_visit(lifelike, "talking.mp4")), 3
        yield np.vstack([_centred(_described(file)) for file in clips.file]), 1
        yield np.vstack([_centred(rows) for rows in clip_means.values()]), 1
        yield np.array([rows.mean(axis=0) for rows in from_first_visit(posed, "visit2.mp4")]), 1
        faces = Faces.concatenate(
            3 * [faces_of(file).aligned for p in real for file in sorted(p.glob("*-front.jpg"))]
            + [faces_of(file).aligned.take([0]) for file in clips.file]
            + [faces_of(p / "visit2.mp4").aligned.take(slice(0, None, 12)) for p in posed]
        )
        plain, rng = edges_and_shape(faces), np.random.default_rng(0)
        yield edges_and_shape(in_side_light(faces, rng)) - plain, 0.5
        yield edges_and_shape(with_glasses(faces, rng)) - plain, 0.3

    def expressions() -> Iterator[Examples]:
        yield np.array([m[label] - m[NEUTRAL] for m in means.values() for label in m]), 0.4
        yield stills("smiling-front") - stills("neutral-front"), 0.25
        acted = [rows - clip_means[actor, NEUTRAL] for (actor, _), rows in clip_means.items()]
        yield np.array([rows.mean(axis=0) for rows in acted]), 2.5
        yield np.vstack([_action_units(person / "actions.mp4") for person in lifelike]), 4

    shown = list(expressions())
    mesh = np.arange(shown[0][0].shape[1])[::-1] < frontal_shape(np.ones((1, 468, 3))).size
    shown += [(changes * mesh, MESH_ALONE * weight) for changes, weight in shown]
    return Prior(_leading(list(circumstances()), CIRCUMSTANCES), _leading(shown, EXPRESSIONS))


def _action_units(video: Path) -> FloatArray:
    """The mean change that each of the renderer's units makes."""
    truth = pd.read_csv(video.with_suffix(".csv"))
    truth = truth.iloc[np.searchsorted(truth.time_s, faces_of(video).ticks / 10 - 0.01)]
    open_eyes = truth.blink.to_numpy() == 0
    units, rows = truth.filter(regex="^au").to_numpy()[open_eyes], _described(video)[open_eyes]
    rest = rows[~units.any(axis=1)].mean(axis=0)
    return np.array([rows[unit > 0.7 * unit.max()].mean(axis=0) - rest for unit in units.T])


def _leading(examples: Sequence[Examples], count: int) -> FloatArray:
    rows = np.vstack([x * (weight / len(x)) ** 0.5 for x, weight in examples], dtype=np.float32)
    _, sizes, directions = randomized_svd(rows, count, random_state=0)
    return (sizes[:, None] * directions).astype(np.float32)


def unseen_by(person: str) -> Prior:
    """A prior that was learnt without this person."""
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
