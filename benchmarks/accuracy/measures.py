"""How the measures are scored. Nobody is read by a read-out that was learnt from them."""

from collections.abc import Iterator
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.metrics import roc_auc_score

import femap
from benchmarks.accuracy.figures import Measure
from benchmarks.accuracy.read_out import faces_of, learn, neutral_clips, people_in
from benchmarks.accuracy.tables import lessons_by_subject
from benchmarks.known_answers import data_folder
from engine.calibration import Calibration, CalibrationSegment
from engine.categories import find_categories
from engine.measures.action_units import SIDED, UNITS, ReadOut, default_read_out
from engine.presets import PRESETS
from engine.runs import runs_of
from engine.video.ticks import RATE, Rate
from femap.labels import Shows
from femap.measures import Measurements, measure_values, suggest_labels
from tests.support.truth import PosedTruth, balanced_accuracy

SOURCE_RATE = 30  # of `actions.mp4`
BLINK_SLACK = 3  # source frames
LEADING = {"happiness": ["au12"], "disgust": ["au09", "au10"], "surprise": ["au01", "au02", "au26"]}


def measures(data: Path, preset: str, seed: int) -> Iterator[Measure]:
    """Only the suggested labels depend on the preset. No rest is given anywhere."""
    for person in people_in(data / "lifelike"):
        yield from _actions(person / "actions.mp4")
        found, truth = _with_truth(person / "turning.mp4")
        for angle in ("yaw", "pitch", "roll"):
            error = found[angle] - truth[angle]
            yield f"turning, error in degrees: {angle}", (error - error.mean()).abs().mean()
        found, truth = _with_truth(person / "talking.mp4")
        said = found.speaking.to_numpy()
        yield "talking, by frame: speaking", balanced_accuracy(truth.speaking.to_numpy(), said)
    yield from _pair(data / "lifelike" / "pair.mp4")
    yield from _turned(data / "turned")
    yield from _takes(data / "takes")
    for clip in sorted((data / "spoken").glob("*.mp4")):
        yield "spoken, clips with speaking", (_table(clip).speaking == 1).any()
    for clip in neutral_clips(data):
        yield (
            "spoken, neutral: mean size of a unit",
            _table(clip)[list(UNITS)].median().abs().mean(),
        )
    yield from _suggestions(data / "posed", preset, seed)


@cache
def _fold(data: Path, number: int) -> ReadOut:
    """Without one synthetic person, and without as large a share of the real ones."""
    synthetic, real = people_in(data / "lifelike"), people_in(data / "turned")
    kept = [person for i, person in enumerate(real) if i % len(synthetic) != number]
    clips = [clip for clip in neutral_clips(data) if _actor(clip) % len(synthetic) != number]
    return learn(synthetic[:number] + synthetic[number + 1 :], kept, clips)


def _actor(clip: Path) -> int:
    return int(clip.name.partition("-")[0])


def _unseen_by(file: Path) -> ReadOut:
    data, person = data_folder(), file.parent.name
    synthetic, real = ([p.name for p in people_in(data / n)] for n in ("lifelike", "turned"))
    if person == "spoken":
        return _fold(data, _actor(file) % len(synthetic))
    for names in (synthetic, real):
        if person in names:
            return _fold(data, names.index(person) % len(synthetic))
    return default_read_out()


def _measurements(file: Path, native_rate: int | None = None) -> Measurements:
    rate: Rate = "native" if native_rate else RATE
    faces = faces_of(file, rate)
    return Measurements.of(
        faces, faces.ticks / (native_rate or RATE), faces.ticks, _unseen_by(file)
    )


def _table(file: Path, native_rate: int | None = None) -> pd.DataFrame:
    found = _measurements(file, native_rate)
    return pd.DataFrame(measure_values(found), index=found.ticks)


def _with_truth(video: Path, native_rate: int = RATE) -> tuple[pd.DataFrame, pd.DataFrame]:
    truth = pd.read_csv(video.with_suffix(".csv"))
    return _table(video, native_rate).reindex(truth.index).fillna(0), truth


def _actions(video: Path) -> Iterator[Measure]:
    found, truth = _with_truth(video, SOURCE_RATE)
    starts, true_starts = (
        np.array([start for start, _ in runs_of(np.flatnonzero(t.blink > 0))])
        for t in (found, truth)
    )
    near = np.abs(starts[:, None] - true_starts) <= BLINK_SLACK
    hits = min(near.any(axis=0).sum(), near.any(axis=1).sum())
    yield "actions, blinks: F1", 2 * hits / (len(starts) + len(true_starts))

    found, truth = found[truth.blink == 0], truth[truth.blink == 0]
    each = {unit: found[unit].corr(truth[unit]) for unit in UNITS}
    yield "actions, r: mean of the units", np.mean(list(each.values()))
    yield from ((f"actions, r: {unit}", r) for unit, r in each.items())
    for unit in SIDED:
        ours, true = (t[f"{unit}_left"] - t[f"{unit}_right"] for t in (found, truth))
        yield f"actions, r: {unit} left minus right", ours.corr(true)
    for name in ("gaze_yaw", "gaze_pitch"):
        yield f"actions, r: {name}", found[name].corr(truth[name])


def _pair(video: Path) -> Iterator[Measure]:
    found = femap.measure(video, all_faces=True)
    places = found.pivot(index="time_s", columns="face", values="face_x").reindex(columns=[0, 1])
    yield "pair, rows with both in place", (places[0] < places[1]).mean() * (found.face.max() == 1)


def _turned(folder: Path) -> Iterator[Measure]:
    def stills(name: str) -> pd.DataFrame:
        each = [_table(person / f"{name}.jpg").reindex([0]) for person in people_in(folder)]
        return pd.concat(each, ignore_index=True)

    neutral, smiling = (stills(f"{name}-front").au12.fillna(0) for name in ("neutral", "smiling"))
    truth = np.repeat([0, 1], len(neutral))
    yield "turned, front: AUC of au12", roc_auc_score(truth, np.r_[neutral, smiling])
    at_rest = stills("neutral-front")[list(UNITS)]
    yield "turned, neutral: mean size of a unit", at_rest.abs().mean(axis=None)
    changes = stills("smiling-front")[list(UNITS)] - at_rest
    yield "turned, front: au12 leads in the smile", (changes.au12 == changes.max(axis=1)).mean()
    for side, sign in (("left", 1), ("right", -1)):
        neutral, smiling = stills(f"neutral-{side}"), stills(f"smiling-{side}")
        yield "turned, side: au12 higher in the smile", (smiling.au12 > neutral.au12).mean()
        yield "turned, side: sign of yaw", (sign * np.r_[neutral.yaw, smiling.yaw] > 0).mean()


def _takes(folder: Path) -> Iterator[Measure]:
    """A take is compared with the frames between takes, since there is no neutral recording."""
    for video, takes in pd.read_csv(folder / "takes.csv").groupby("video"):
        found = _table(folder / str(video)).drop(columns="status")
        yield from (("takes, frames with speaking", said) for said in found.speaking == 1)
        seconds = found.index / RATE
        during = [(t.start_s <= seconds) & (seconds <= t.end_s) for t in takes.itertuples()]
        rest = found[~np.any(during, axis=0)].median()
        means = [found[take].mean() for take in during]
        if (label := takes.label.iloc[0]) in LEADING:
            for mean in means:
                for name, units in (("from his rest", mean - rest), ("from an average face", mean)):
                    yield f"takes, lead {name}", units[list(UNITS)].idxmax() in LEADING[label]
        else:
            first, *later = (np.sign((m - rest).au12_left - (m - rest).au12_right) for m in means)
            yield "takes, first smirk leans the other way", all(x == -first for x in later)


def _suggestions(folder: Path, preset: str, seed: int) -> Iterator[Measure]:
    """A category's true label is the commonest among its frames."""
    for lessons in lessons_by_subject(folder).values():
        files, pattern = [lesson.file for lesson in lessons], Shows.parse("", "").treated_as
        faces = [faces_of(file, RATE) for file in files]
        usable = np.concatenate([each.usable for each in faces])
        segments = [
            CalibrationSegment(each.aligned.take(each.usable), None, pattern, file.name)
            for each, file in zip(faces, files, strict=True)
        ]
        _, root = find_categories(Calibration(segments), PRESETS[preset], seed)
        found = Measurements.concatenate(list(map(_measurements, files))).take(usable)
        labels = [PosedTruth.of(f).labels[x.ticks] for f, x in zip(files, faces, strict=True)]
        truth, leaves = pd.Series(np.concatenate(labels)[usable]), list(root.leaves())
        suggested = suggest_labels([found.take(leaf.frames) for leaf in leaves])
        for leaf, suggestion in zip(leaves, suggested, strict=True):
            right = suggestion is not None and suggestion[0] == truth[leaf.frames].mode()[0]
            yield "unnamed, suggestions: right", right
            yield "unnamed, suggestions: wrong", suggestion is not None and not right
