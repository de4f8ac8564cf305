"""Categories in recordings whose names are withheld."""

import warnings
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
import pandas as pd

import femap
from benchmarks.accuracy.figures import Measure
from benchmarks.accuracy.product import prior_without
from engine.calibration import Calibration, CalibrationSegment
from engine.categories import find_categories
from engine.face.faces import Faces
from engine.features.augmentation import augment
from engine.labels import NEUTRAL
from engine.model import Analyser, LabelledCategory, train_model
from engine.presets import PRESETS
from learning.data import faces_of, people_in
from learning.truth import PosedTruth

TAKE_MARGIN = 0.3
"""Seconds on either side of a take's edges that are not scored."""
REST_REPEATS, BRIEF_TICKS = 40, 15


def discovery(data: Path, preset: str, seed: int) -> Iterator[Measure]:
    """Score the categories that are found in recordings with no expression named."""
    clips = pd.read_csv(data / "spoken" / "manifest.csv")
    clips["sentence"] = clips.file.str.split("-").str[1]
    clips["path"] = [data / "spoken" / file for file in clips.file]
    for actor, own in clips.groupby("subject"):
        with prior_without(str(actor)):
            yield from _spoken(own, preset, seed)
            yield from _new_sentence(own, preset, seed)
            yield from _rare(own, preset, seed)
    yield from _takes(data / "takes", preset, seed)
    for person in people_in(data / "lifelike"):
        with prior_without(person.name):
            frames, _ = _discover([person / "talking.mp4"], preset, seed)
        truth = PosedTruth.of(person / "talking.mp4")
        frames["truth"] = np.where(truth.clear, truth.labels, None)
        for has_one in _have_categories(frames):
            yield "unnamed, talking: expressions with a category", has_one


def _discover(files: Sequence[Path], preset: str, seed: int) -> tuple[pd.DataFrame, pd.Series]:
    """Return the frames, and each category's suggestion."""
    with warnings.catch_warnings(action="ignore", category=femap.RecordingWarning):
        found = femap.discover(list(files), preset=preset, seed=seed)
    return found.frames.copy(), found.categories.set_index("name").suggestion


def _commonest(values: pd.Series) -> object:
    return values.value_counts(dropna=False).index[0]


def _have_categories(frames: pd.DataFrame) -> pd.Series:
    """Return whether most of each expression's frames are in categories that mostly show it."""
    counts = pd.crosstab(frames.category.fillna(""), frames.truth)
    is_own = counts.div(counts.sum(axis=1), axis=0) > 0.5
    is_own[is_own.index == ""] = False
    return ((counts * is_own).sum() > counts.sum() / 2).drop(NEUTRAL)


def _spoken(clips: pd.DataFrame, preset: str, seed: int) -> Iterator[Measure]:
    """Score the categories that are found in an actor's speech, and their suggestions.

    Each category takes its frames' commonest label in three sentences, and is scored on the fourth.
    """
    frames, suggestions = _discover(clips.path, preset, seed)
    frames = frames.merge(clips, left_on="recording", right_on="file", validate="many_to_one")
    yield "unnamed, spoken: categories", len(suggestions)
    for sentence, held_out in frames.groupby("sentence"):
        labels = frames[frames.sentence != sentence].groupby("category").expression.agg(_commonest)
        yield (
            "unnamed, spoken: right",
            np.mean(held_out.category.map(labels) == held_out.expression),
        )
    truth = frames.groupby("category").expression.agg(_commonest)
    for name, suggestion in suggestions.dropna().items():
        yield "unnamed, spoken: suggestions that are right", suggestion == truth[name]
    for _, happy in frames[frames.expression == "happiness"].groupby("file"):
        suggested = _commonest(happy.category.map(suggestions))
        yield "unnamed, spoken: happy clips that get one", suggested == "happiness"


def _usable(file: Path) -> Faces:
    faces = faces_of(file).aligned
    return faces.take(faces.usable)


def _unnamed(stretches: Sequence[Faces]) -> Calibration:
    return Calibration(
        [CalibrationSegment(faces, None, "held", str(n)) for n, faces in enumerate(stretches)]
    )


def _new_sentence(clips: pd.DataFrame, preset: str, seed: int) -> Iterator[Measure]:
    """Find and label the categories without one sentence, and let their model read it."""
    for _, held_out in clips.groupby("sentence"):
        taught = clips.drop(held_out.index)
        calibration = _unnamed([_usable(file) for file in taught.path])
        truth = taught.expression.iloc[calibration.segment_of]
        space, root = find_categories(calibration, PRESETS[preset], seed)
        categories = [
            LabelledCategory(str(n), str(_commonest(truth.iloc[x.frames])), x.frames, x.weights)
            for n, x in enumerate(root.leaves())
        ]
        model = train_model(calibration, space, categories, PRESETS[preset], seed)
        for clip in held_out.itertuples():
            found = Analyser(model).feed(faces_of(clip.path).aligned)
            said = np.array(model.labels)[found.labels("femap")]
            right = (said == clip.expression) & ~found.unfamiliar
            yield "unnamed, spoken: a new sentence, right and ok", right.mean()


def _rare(clips: pd.DataFrame, preset: str, seed: int) -> Iterator[Measure]:
    """Hide two brief showings of each expression in some nine minutes of neutral speech."""
    rng, is_neutral = np.random.default_rng(seed), clips.expression == NEUTRAL
    neutral = [_usable(file) for file in clips.path[is_neutral]]
    stretches = [augment(faces, rng) for faces in REST_REPEATS * neutral]
    labels = [NEUTRAL] * len(stretches)
    for clip in clips[~is_neutral].groupby("expression").head(2).itertuples():
        faces = _usable(clip.path)
        start = max(len(faces) - BRIEF_TICKS, 0) // 2
        stretches.append(augment(faces.take(slice(start, start + BRIEF_TICKS)), rng))
        labels.append(clip.expression)
    calibration = _unnamed(stretches)
    category = np.full(len(calibration), None)
    for number, leaf in enumerate(find_categories(calibration, PRESETS[preset], seed)[1].leaves()):
        category[leaf.frames] = str(number)
    frames = pd.DataFrame({"category": category, "truth": np.array(labels)[calibration.segment_of]})
    for label, has_one in _have_categories(frames).items():
        yield "unnamed, rare: expressions with a category", has_one
        if label == "happiness":
            yield "unnamed, rare: smiles with a category", has_one


def _takes(folder: Path, preset: str, seed: int) -> Iterator[Measure]:
    takes = pd.read_csv(folder / "takes.csv")
    frames, _ = _discover([folder / video for video in takes.video.unique()], preset, seed)
    frames["truth"] = NEUTRAL
    for take in takes.itertuples():
        for margin, label in ((-TAKE_MARGIN, None), (TAKE_MARGIN, take.label)):
            during = frames.time_s.between(take.start_s + margin, take.end_s - margin)
            frames.loc[during & (frames.recording == take.video), "truth"] = label
    for has_one in _have_categories(frames):
        yield "unnamed, takes: expressions with a category", has_one
