"""How the action units and `expression` are scored. No rest is given anywhere."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.metrics import roc_auc_score

from benchmarks.accuracy.figures import BLENDSHAPES, Measure
from benchmarks.accuracy.unseen import stills, table_of
from engine.measures.action_units import INDEX, SIDED, UNITS
from engine.video.ticks import RATE
from learning.acting import ACTED, acted_photos
from learning.data import people_in
from learning.folds import FOLDS, fold_of, without_fold
from learning.truth import PosedTruth

RISING = {"happiness": [["au12"]], "disgust": [["au09", "au10"]], "surprise": [["au01"], ["au02"]]}
"""For each label, the groups of units of which one must rise."""
NOT_LIDS = [unit for unit in UNITS if unit != "au43"]
MIN_GROUP = 14
TAKE_SLACK = 0.3  # seconds, to which the takes' times are known


def units(data: Path, preset: str, seed: int) -> Iterator[Measure]:
    """Score the action units and `expression`."""
    yield from _everyone(data / "everyone")
    yield from _turned(data / "turned")
    yield from _tilted(data / "tilted")
    yield from _takes(data / "takes")
    yield from _acting(data)
    yield from _movements(data / "movements")
    for person in people_in(data / "posed"):
        found, truth = table_of(person / "visit2.mp4"), PosedTruth.of(person / "visit2.mp4")
        clear = found[truth.clear[found.index]]
        yield from _expressions("posed", clear.expression, truth.labels[clear.index])


def _expressions(name: str, said: pd.Series, truth: object) -> Iterator[Measure]:
    yield from ((f"{name}, expression: given", given) for given in said.notna())
    yield from ((f"{name}, expression: right", x) for x in (said == truth)[said.notna()])


def _everyone(folder: Path) -> Iterator[Measure]:
    faces = pd.read_csv(folder / "faces.csv").query("found == 1")
    faces = faces[(faces.yaw.abs() <= 30) & (faces.pitch.abs() <= 25)].reset_index(drop=True)
    found = stills([folder / file for file in faces.file])
    for unit, shape in BLENDSHAPES.items():
        high, low = (
            faces[shape] >= faces[shape].quantile(0.9),
            faces[shape] <= faces[shape].median(),
        )
        scored = (high | low) & found[unit].notna()
        yield f"everyone, AUC: {unit}", roc_auc_score(high[scored], found[unit][scored])
    resting = found.loc[faces.resting == 1, list(UNITS)]
    medians = [resting.median()] + [
        group.median()
        for kind in ("race", "gender", "age")
        for _, group in resting.groupby(faces[kind])
        if len(group) >= MIN_GROUP
    ]
    yield "everyone, resting: the largest median", np.abs(medians).max()


def _turned(folder: Path) -> Iterator[Measure]:
    def views(shown: str, *names: str) -> pd.DataFrame:
        return stills([p / f"{shown}-{name}.jpg" for p in people_in(folder) for name in names])

    for title, names in (("front", ["front"]), ("side", ["left", "right"])):
        neutral, smiling = views("neutral", *names), views("smiling", *names)
        both, truth = pd.concat([neutral, smiling]), np.repeat([False, True], len(neutral))
        yield f"turned, {title}: AUC of au12", roc_auc_score(truth, both.au12.fillna(0))
        yield f"turned, {title}: au12 higher in the smile", (smiling.au12 > neutral.au12).mean()
        yield from _expressions("turned", both.expression, np.where(truth, "happiness", "neutral"))
    for side, sign in (("left", 1), ("right", -1)):
        yaws = np.r_[views("neutral", side).yaw, views("smiling", side).yaw]
        yield "turned, side: sign of yaw", (sign * yaws > 0).mean()


def _tilted(folder: Path) -> Iterator[Measure]:
    leaks = []
    for _, poses in (
        pd.read_csv(folder / "poses.csv").query("yaw == 0").groupby(["person", "series"])
    ):
        files = poses.set_index("pitch").file
        level, *nods = stills([folder / files[pitch] for pitch in (0, -30, 30)])[
            NOT_LIDS
        ].to_numpy()
        leaks += [np.abs(nod - level).max() for nod in nods]
    yield "tilted, a nod's leak", np.nanmedian(leaks)


def _takes(folder: Path) -> Iterator[Measure]:
    """Score each take against the frames between takes, since there is no neutral recording."""
    for video, takes in pd.read_csv(folder / "takes.csv").groupby("video"):
        found, label = table_of(folder / str(video)), takes.label.iloc[0]
        numbers, seconds = found.select_dtypes("number"), found.index.to_numpy()[:, None] / RATE
        depth = np.minimum(seconds - takes.start_s.to_numpy(), takes.end_s.to_numpy() - seconds)
        between = depth.max(axis=1) < -TAKE_SLACK
        rises = [numbers[take].mean() - numbers[between].median() for take in depth.T >= 0]
        yield from _expressions("takes", found.expression[between], "neutral")
        if label not in RISING:
            first, *later = (np.sign(rise.au12_left - rise.au12_right) for rise in rises)
            yield "takes, first smirk leans the other way", all(x == -first for x in later)
            continue
        yield from _expressions("takes", found.expression[depth.max(axis=1) > TAKE_SLACK], label)
        for rise in rises:
            yield "takes, amplitude rises", rise.amplitude > 0
            yield "takes, the usual units rise", all(rise[u].max() > 0 for u in RISING[label])


def _acting(data: Path) -> Iterator[Measure]:
    """Score the units on frontal photos, and on all, many of them turned, blurred or badly lit."""
    parts = []
    for acted in acted_photos(data):
        read_out = without_fold(fold_of(acted.photo.person))
        scores, truth = read_out.read(acted.faces), acted.units[:, list(map(ACTED.index, UNITS))]
        right, left = read_out.side_strengths(scores.units, scores.asymmetry)
        leads = np.diff(truth[:, [INDEX[unit] for unit in SIDED]])[..., 0]
        is_frontal = np.full(len(truth), acted.photo.file.stem == "neutral-front")
        found = np.hstack([read_out.strengths(scores.units), left - right])
        parts.append((found, np.hstack([truth.mean(axis=2), leads]), is_frontal))
    found, truth, is_frontal = map(np.concatenate, zip(*parts, strict=True))
    for title, rows in (("acting, front", is_frontal), ("acting, all", slice(None))):
        r = pd.DataFrame(found[rows]).corrwith(pd.DataFrame(truth[rows])).to_numpy()
        yield f"{title}: mean r of the units", r[: len(UNITS)].mean()
        yield f"{title}: mean r of left minus right", r[len(UNITS) :].mean()
        if rows is is_frontal:
            names = [*UNITS, *(f"{unit} left minus right" for unit in SIDED)]
            yield from ((f"{title}, r: {name}", x) for name, x in zip(names, r, strict=True))


def _movements(folder: Path) -> Iterator[Measure]:
    """Score false movements by the worst fold, since the videos do not say whom they show."""

    def worst(name: str, figure: str, score: object) -> Measure:
        truth = pd.read_csv(folder / f"{name}.csv").truth
        tables = (table_of(folder / f"{name}.mp4", fold) for fold in range(FOLDS))
        return figure, max(score(found, truth[found.index]) for found in tables)

    def moved(found: pd.DataFrame, truth: pd.Series, names: list[str]) -> float:
        return (found[names] - found[names][truth == "rest"].median()).abs().max(axis=None)

    def gaze_error(found: pd.DataFrame, truth: pd.Series) -> float:
        return max(abs(found.gaze_pitch[truth == f"gaze {d}"].median() - d) for d in (-15, -25))

    def winks_missed(found: pd.DataFrame, truth: pd.Series) -> float:
        return ((found.au43_left - found.au43_right)[truth == "wink"].abs() < 0.5).mean()

    def gaze_when_shut(found: pd.DataFrame, truth: pd.Series) -> float:
        return found.gaze_pitch[truth.isin(["shut", "blink"])].notna().mean()

    def gaze_jump(found: pd.DataFrame, truth: pd.Series) -> float:
        return moved(found, truth, ["gaze_yaw", "gaze_pitch"])

    brows = ["au01", "au02", "au04", "au09"]
    yield worst("nods", "nods: largest change of a unit", lambda *x: moved(*x, list(UNITS)))
    yield worst("looks-down", "looks down: gaze's error in degrees", gaze_error)
    yield worst("looks-down", "looks down: largest change of a brow", lambda *x: moved(*x, brows))
    yield worst("eyes", "eyes: largest change of a brow", lambda *x: moved(*x, brows))
    yield worst("eyes", "eyes: winks missed", winks_missed)
    yield worst("eyes", "eyes: gaze given while shut", gaze_when_shut)
    yield worst("eyes", "eyes: gaze's largest jump in degrees", gaze_jump)
