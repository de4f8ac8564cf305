"""How pose, gaze, the synthetic units and suggested labels are scored."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd

import femap
from benchmarks.accuracy.figures import Measure
from benchmarks.accuracy.tables import lessons_by_subject
from benchmarks.accuracy.unseen import measurements_of, table_of, unseen_by
from engine.calibration import Calibration, CalibrationSegment
from engine.categories import find_categories
from engine.categories.describing import describe_scores
from engine.measures.action_units import UNITS
from engine.presets import PRESETS
from engine.video.ticks import RATE
from femap.labels import CalibrationLabel
from femap.measures import Measurements
from learning.data import faces_of, people_in
from learning.truth import PosedTruth


def measures(data: Path, preset: str, seed: int) -> Iterator[Measure]:
    """Score pose, gaze, units and suggested labels, with no rest given.

    Only the suggested labels depend on the preset.
    """
    for person in people_in(data / "lifelike"):
        yield from _actions(person / "actions.mp4")
        found, truth = _with_truth(person / "turning.mp4")
        for angle in ("yaw", "pitch", "roll"):
            error = found[angle] - truth[angle]
            yield f"turning, error in degrees: {angle}", (error - error.mean()).abs().mean()
    yield from _pair(data / "lifelike" / "pair.mp4")
    yield from _suggestions(data / "posed", preset, seed)


def _with_truth(video: Path) -> tuple[pd.DataFrame, pd.DataFrame]:
    found, truth = table_of(video), pd.read_csv(video.with_suffix(".csv"))
    rows = np.searchsorted(truth.time_s, found.index / RATE - 0.01)
    return found, truth.iloc[rows].set_axis(found.index)


def _actions(video: Path) -> Iterator[Measure]:
    found, truth = _with_truth(video)
    found, truth = found[truth.blink == 0], truth[truth.blink == 0]
    each = {unit: found[unit].corr(truth[unit]) for unit in UNITS if unit in truth}
    yield "actions, r: mean of the units", np.mean(list(each.values()))
    for unit in ("au02", "au12"):
        ours, true = (t[f"{unit}_left"] - t[f"{unit}_right"] for t in (found, truth))
        yield f"actions, r: {unit} left minus right", ours.corr(true)
    for name in ("gaze_yaw", "gaze_pitch"):
        yield f"actions, r: {name}", found[name].corr(truth[name])


def _pair(video: Path) -> Iterator[Measure]:
    found = femap.measure(video, all_faces=True)
    places = found.pivot(index="time_s", columns="face", values="face_x").reindex(columns=[0, 1])
    yield "pair, rows with both in place", (places[0] < places[1]).mean() * (found.face.max() == 1)


def _suggestions(folder: Path, preset: str, seed: int) -> Iterator[Measure]:
    """Score the suggested labels against the commonest true label of each category's frames."""
    for lessons in lessons_by_subject(folder).values():
        files, pattern = (
            [lesson.file for lesson in lessons],
            CalibrationLabel.parse("", "").treated_as,
        )
        faces = [faces_of(file) for file in files]
        usable = np.concatenate([each.usable for each in faces])
        segments = [
            CalibrationSegment(each.aligned.take(each.usable), None, pattern, file.name)
            for each, file in zip(faces, files, strict=True)
        ]
        _, root = find_categories(Calibration(segments), PRESETS[preset], seed)
        measured = [measurements_of(each, unseen_by(files[0])) for each in faces]
        found = Measurements.concatenate(measured).take(usable)
        labels = [PosedTruth.of(f).labels[x.ticks] for f, x in zip(files, faces, strict=True)]
        truth, leaves = pd.Series(np.concatenate(labels)[usable]), list(root.leaves())
        each = np.hstack([found.units, found.asymmetry])
        scores = np.array([np.median(each[leaf.frames], axis=0) for leaf in leaves])
        described = describe_scores(scores, np.array([len(leaf.frames) for leaf in leaves]))
        for leaf, (_, suggestion) in zip(leaves, described, strict=True):
            right = suggestion == truth[leaf.frames].mode()[0]
            yield "unnamed, suggestions: right", right
            yield "unnamed, suggestions: wrong", suggestion is not None and not right
