"""Learn the read-out of action units, and write it to `engine/measures/read_out.npz`.

It is a ridge regression on photographs that act: the resting faces of FairFace (Kärkkäinen and Joo
2021, CC BY 4.0), the Face Research Lab London Set (DeBruine and Jones 2017, CC BY 4.0) and
Pointing'04 (Gourier, Hall and Crowley 2004). The London Set's real smiles teach AU12 too. No FACS
code and no other tool's output is a target.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pandas as pd
import scipy.linalg

from engine.face.faces import FacesInFrame
from engine.measures import geometry
from engine.measures.action_units import INDEX, SIDED, UNITS, UPPER_FACE, WEIGHTS, ReadOut
from engine.measures.features import (
    CELLS,
    MESH_FEATURES,
    POINTS,
    antisymmetric_terms,
    side_features,
    symmetric_terms,
)
from engine.types import BoolArray, FloatArray, IntArray
from engine.video.ticks import RATE
from femap.interactive import one_thread
from learning.acting import ACTED, Acted, acted_photos, photo_faces
from learning.data import data_folder, faces_of, people_in
from learning.exercises import one_sided_photos

RIDGE = 0.05
"""The ridge's penalty. A smaller one learns the drawing's flaws, and fits real faces worse."""
SIDE_RIDGE = 0.004  # a face's two sides share most flaws
MESH_SCALE, CELL_SCALE, POSE_SCALE = 60, 0.5, 3
_CELL_VALUES = np.repeat([1, 1.7], [9, 8])  # gradients, creases
REAL_SMILES, REAL_NODS, SYNTHETIC_NODS, LIDS = 3, 0.3, 8, 1
"""The weights of other examples, beside 1 for all acting pictures."""
SMILE_SCORES = (0.35, 0.5)  # the least and the most that one of them should get
NOISE_GAIN, MAX_GAIN, KNEE = 0.6, 2, 1.5
"""A score's gains below and above its knee, and that knee in standard deviations of the noise."""
GAZE_RIDGE, IRIS_SCALE = 0.01, 100
GAZE_GAIN = 1.2  # undoes the ridge's shrinking, since degrees must stay degrees
WIDER = np.array([2 if unit in UPPER_FACE else 1.25 for unit in UNITS])
"""The factor by which people differ more than the photos do.

The photos understate it, since the read-out was fitted to them, and they were chosen for level
brows.
"""
FRONTAL = 20  # degrees of yaw within which resting faces define the average one


@dataclass(frozen=True)
class Region:
    """What some units are read from: parts of the mesh, and the rows of cells over them."""

    parts: tuple[str, ...]
    rows: range

    @property
    def scales(self) -> FloatArray:
        """The scale of each side feature. Under one ridge, a larger scale trusts a feature more."""
        points = np.repeat([part in self.parts for part in POINTS], list(map(len, POINTS.values())))
        cells = np.outer(np.isin(CELLS[0], self.rows), _CELL_VALUES)
        return np.r_[MESH_SCALE * np.repeat(points, 2), CELL_SCALE * cells.ravel()]


EYES = Region(("eyes",), range(5))
NOSE = Region(("eyes", "cheeks"), range(1, 8))  # without the lips, so that AU6 is not just AU12
MOUTH = Region(("cheeks", "mouth"), range(5, 13))
REGIONS = (
    (EYES, ("au01", "au02", "au04")),
    (EYES, ("au05", "au07")),
    (EYES, ("au43",)),
    (NOSE, ("au06", "au09")),
    (MOUTH, tuple(unit for unit in UNITS if unit not in (*UPPER_FACE, "au06", "au09"))),
)

Set = tuple[FloatArray, FloatArray | float, float]
"""Inputs, their outputs, and the weight of them all together."""


@dataclass(frozen=True)
class Examples:
    """Acting pictures, with the number of the photo that each comes from."""

    faces: FacesInFrame
    sides: FloatArray
    units: FloatArray  # (n, `UNITS`, sides)
    gaze: FloatArray
    photos: IntArray
    ahead: BoolArray  # whether the photo is known to look straight ahead

    @classmethod
    def of(cls, acted: Sequence[Acted]) -> "Examples":
        sizes = [len(each.faces) for each in acted]
        return cls(
            FacesInFrame.concatenate([each.faces for each in acted]),
            np.concatenate([each.features for each in acted]),
            np.concatenate([each.units for each in acted])[:, list(map(ACTED.index, UNITS))],
            np.concatenate([each.gaze for each in acted]),
            np.repeat(np.arange(len(acted)), sizes),
            np.repeat([each.photo.file.stem == "neutral-front" for each in acted], sizes),
        )


def learn(data: Path, kept: Callable[[str], bool] = lambda _: True) -> ReadOut:
    """Learn from the people whose codes are `kept`."""
    acted = [each for each in acted_photos(data) if kept(each.photo.person)]
    examples, resting = Examples.of(acted), photo_faces([each.photo.file for each in acted])
    resting = resting.take(np.abs(resting.pose[:, 0]) < FRONTAL)
    people = [person for person in people_in(data / "turned") if kept(person.name)]
    synthetic = [person for person in people_in(data / "lifelike") if kept(person.name)]
    ahead = photo_faces(person / "neutral-front.jpg" for person in people)
    neutral, smiling = (
        photo_faces([file for person in people for file in sorted(person.glob(f"{shown}-*.jpg"))])
        for shown in ("neutral", "smiling")
    )

    terms, truth = symmetric_terms(examples.sides, examples.faces.pose), examples.units.mean(axis=2)
    smiles = _terms(neutral), _terms(smiling)
    weights = _unit_weights(terms, examples, smiles, _head_movements(data, kept))
    offsets = -np.median(_terms(resting) @ weights, axis=0)
    scores = terms @ weights + offsets
    own_scores, own_truth = (_centred(each, examples.photos) for each in (scores, truth))
    responses = np.linalg.lstsq(own_truth, own_scores)[0]
    shapes = geometry.by_side(geometry.frontal_points(examples.faces.points), geometry.KEY_POINTS)
    moved = _centred(shapes.mean(axis=1).reshape(len(shapes), -1), examples.photos)
    noise = np.cov((own_scores - own_truth @ responses).T)
    lid_weights, gaze_weights = _gaze_weights(examples, ahead, synthetic)
    one_sided = [each for each in one_sided_photos(data) if kept(each.photo.person)]
    side_weights = _side_weights(examples)
    learnt = ReadOut(
        weights=weights,
        offsets=offsets,
        side_weights=side_weights * _side_gains(Examples.of(one_sided), weights, side_weights),
        lid_weights=lid_weights,
        gaze_weights=gaze_weights,
        curves=_curves(scores, truth, KNEE * np.sqrt(noise.diagonal())),
        responses=responses,
        between_people=np.cov((_terms(resting) @ weights * WIDER).T),
        within_person=noise,
        movements=np.linalg.lstsq(own_truth, moved)[0].reshape(len(UNITS), -1, 2),
    )
    return replace(learnt, **{k: v.astype(np.float32) for k, v in learnt.to_arrays().items()})


def _with_truth(video: Path) -> tuple[FacesInFrame, pd.DataFrame]:
    faces, truth = faces_of(video), pd.read_csv(video.with_suffix(".csv"))
    return faces, truth.iloc[np.searchsorted(truth.time_s, faces.ticks / RATE - 0.01)]


def _terms(faces: FacesInFrame) -> FloatArray:
    return symmetric_terms(side_features(faces), faces.pose)


def _head_movements(data: Path, kept: Callable[[str], bool]) -> list[Set]:
    """Return what nods, glances and blinks change in resting faces. No unit should follow."""
    poses = pd.read_csv(data / "tilted" / "poses.csv")
    real = [
        _terms(photo_faces(data / "tilted" / file for file in stills.file))
        for (person, *_), stills in poses.groupby(["person", "series", "yaw"])
        if kept(f"t{person:02}")
    ]
    synthetic = []
    for person in filter(lambda person: kept(person.name), people_in(data / "lifelike")):
        for video in ("turning.mp4", "actions.mp4"):
            faces, truth = _with_truth(person / video)
            at_rest = truth.filter(regex="^au|intensity").sum(axis=1).to_numpy() == 0
            synthetic.append(_terms(faces.take(at_rest)))
    return [
        (np.vstack([each - each.mean(axis=0) for each in group]), 0, weight)
        for group, weight in ((real, REAL_NODS), (synthetic, SYNTHETIC_NODS))
    ]


def _lid_movements(terms: FloatArray, examples: Examples) -> Set:
    """Return the mean changes from shut eyes and vertical gaze, which no brow should follow."""
    shown = np.c_[examples.units.mean(axis=2), np.maximum(examples.gaze[:, 1:] / (-25, 25), 0)]
    changes = np.linalg.lstsq(_centred(shown, examples.photos), terms)[0]
    return changes[[INDEX["au43"], -2, -1]], 0, LIDS


def _unit_weights(
    terms: FloatArray, examples: Examples, smiles: tuple[FloatArray, FloatArray], nods: list[Set]
) -> FloatArray:
    """Fit the weights of all units, shape (terms, `UNITS`).

    `smiles` are the terms of real faces, neutral and smiling.
    """
    terms, truth = terms - terms.mean(axis=0), examples.units.mean(axis=2)
    truth, lids = truth - truth.mean(axis=0), _lid_movements(terms, examples)

    def fit(region: Region, units: Sequence[str], *more: Set) -> FloatArray:
        own = region.scales
        scales = np.r_[own, own, own[:MESH_FEATURES], own[:MESH_FEATURES], POSE_SCALE, POSE_SCALE]
        acting = (terms, truth[:, [INDEX[unit] for unit in units]], 1.0)
        return _ridge(scales, RIDGE, acting, *more)

    # The eyes do move in a nod, so their units are held less firmly.
    loosely = [(inputs, 0, weight / 5) for inputs, _, weight in nods]
    held = {("au05", "au07"): loosely, ("au43",): []}
    weights: dict[str, FloatArray] = {}
    for region, units in REGIONS:
        found = fit(region, units, *held.get(units, [*nods, lids]))
        weights |= dict(zip(units, found.T, strict=True))

    # Nobody coded how strong the real smiles are, so each keeps its score, within bounds.
    neutral, smiling = (each - smiles[0].mean(axis=0) for each in smiles)
    strengths = np.r_[np.zeros(len(neutral)), np.clip(smiling @ weights["au12"], *SMILE_SCORES)]
    real = (np.vstack([neutral, smiling]), strengths[:, None], REAL_SMILES)
    weights["au12"] = fit(MOUTH, ["au12"], *nods, real)[:, 0]
    return np.column_stack([weights[unit] for unit in UNITS])


def _side_weights(examples: Examples) -> FloatArray:
    terms = antisymmetric_terms(examples.sides, examples.faces.pose)
    weights = np.zeros((terms.shape[1], len(SIDED)))
    for region, units in REGIONS:
        if not (sided := [unit for unit in SIDED if unit in units]):
            continue
        truth = np.diff(examples.units[:, [INDEX[unit] for unit in sided]])[..., 0]
        scales = np.r_[region.scales, region.scales, POSE_SCALE]
        weights[:, list(map(SIDED.index, sided))] = _ridge(scales, SIDE_RIDGE, (terms, truth, 1.0))
    return weights


def _side_gains(examples: Examples, weights: FloatArray, side_weights: FloatArray) -> FloatArray:
    """Return the factors that put each unit's asymmetry on the scale of its mean.

    The two ridges shrink by different amounts, so without them a side that stays still would seem
    to move with the other, or against it. Each photo's first picture shows it at rest.
    """
    sided, pose = [INDEX[unit] for unit in SIDED], examples.faces.pose
    means = symmetric_terms(examples.sides, pose) @ weights[:, sided]
    gaps = antisymmetric_terms(examples.sides, pose) @ side_weights
    rest, truth = np.searchsorted(examples.photos, examples.photos), examples.units[:, sided]
    leads = np.diff(truth)[..., 0] / np.maximum(truth.mean(axis=2), 1e-9)
    return ((means - means[rest]) * leads**2).sum(0) / ((gaps - gaps[rest]) * leads).sum(0)


def _gaze_weights(
    examples: Examples, ahead: FacesInFrame, synthetic: Sequence[Path]
) -> tuple[FloatArray, FloatArray]:
    """Fit each open eye's pitch, from the faces that look straight `ahead`.

    Where other photos look is unknown, so only their changes count. The `synthetic` people add
    eyeballs that turn more truly than a photo's can.
    """

    def eyes_of(faces: FacesInFrame, sides: FloatArray | None = None) -> FloatArray:
        sides = side_features(faces) if sides is None else sides
        return np.dstack([sides, geometry.gaze_pitch_cues(faces)])

    origin, eyes = eyes_of(ahead).mean(axis=(0, 1)), eyes_of(examples.faces, examples.sides)
    pictures, sides = np.nonzero(examples.units[:, INDEX["au43"]] == 0)
    x, y, groups = eyes[pictures, sides], examples.gaze[pictures, 1], examples.photos[pictures]
    changes = _centred(x, 2 * groups + sides), _centred(y, 2 * groups + sides)
    sets = [
        (*changes, 2.0),
        (x[examples.ahead[pictures]] - origin, y[examples.ahead[pictures]], 1.0),
    ]
    for video in (person / name for person in synthetic for name in ("actions.mp4", "turning.mp4")):
        faces, truth = _with_truth(video)
        is_open = truth.blink.to_numpy() == 0
        seen = eyes_of(faces.take(is_open)).mean(axis=1) - origin
        sets.append((seen, truth.gaze_pitch.to_numpy()[is_open], 1.5 / len(synthetic)))
    scales = np.r_[EYES.scales, IRIS_SCALE, 0.1]
    scales[:MESH_FEATURES] /= 2
    weights = GAZE_GAIN * _ridge(scales, GAZE_RIDGE, *sets)
    return weights[:-2], np.r_[weights[-2:], -origin @ weights]


def _curves(scores: FloatArray, truth: FloatArray, knees: FloatArray) -> FloatArray:
    """Return each unit's knee and gains. The gain above the knee is fitted to the truth."""
    beyond = np.maximum(scores - knees, 0)
    extra = (beyond * (truth - NOISE_GAIN * scores)).sum(axis=0) / np.square(beyond).sum(axis=0)
    return np.array(np.broadcast_arrays(knees, NOISE_GAIN, (NOISE_GAIN + extra).clip(1, MAX_GAIN)))


def _ridge(scales: FloatArray, ridge: float, *examples: Set) -> FloatArray:
    """Solve a ridge regression. Inputs with a scale of 0 get no weight."""
    used = np.flatnonzero(scales)
    gram, moments = ridge * np.eye(len(used)), np.zeros(1)
    for inputs, outputs, weight in examples:
        scaled = (inputs[:, used] * scales[used]).astype(np.float32)
        gram = gram + weight / len(scaled) * (scaled.T @ scaled)
        if np.ndim(outputs):
            moments = moments + weight / len(scaled) * (scaled.T @ outputs)
    weights = np.zeros((len(scales), *np.shape(moments)[1:]))
    weights[used] = (scipy.linalg.solve(gram, moments, assume_a="pos").T * scales[used]).T
    return weights


def _centred(values: FloatArray, groups: IntArray) -> FloatArray:
    """Subtract from each row the mean of its group."""
    centred = values.copy()
    for group in np.unique(groups):
        centred[groups == group] -= values[groups == group].mean(axis=0)
    return centred


def main() -> None:
    with one_thread():
        np.savez_compressed(WEIGHTS, allow_pickle=False, **learn(data_folder()).to_arrays())
    print(f"Wrote {WEIGHTS}. If it changed, raise the version of the measures.")


if __name__ == "__main__":
    main()
