"""Faces as studies meet them: faint, turning, talking, and on another visit."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.accuracy.figures import Measure
from benchmarks.accuracy.product import Attempt, Lesson, Result
from benchmarks.accuracy.tables import lessons_by_subject
from engine.labels import BASIC_LABELS, NEUTRAL
from engine.runs import runs_of
from engine.video.ticks import RATE
from learning.data import people_in
from learning.truth import PosedTruth, balanced_accuracy

REACTION = 2.2
"""Seconds after a stimulus within which its episode must peak."""
RAMP = 6
"""Ticks before and after an apex that hold its onset and offset, and a little rest."""


def lifelike(data: Path, preset: str, seed: int) -> Iterator[Measure]:
    """Calibrate on the posed recordings, and read faint, turning and talking faces."""
    posed = lessons_by_subject(data / "posed")
    for person in people_in(data / "lifelike"):
        attempt = Attempt(person.name, posed[person.name], preset, seed)
        episodes = [e for e in attempt.read(person / "faint.mp4").episodes() if e.status == "ok"]
        events = pd.read_csv(person / "faint-events.csv").query("label != @NEUTRAL")
        true = set()
        for onset, label in zip(events.onset, events.label, strict=True):
            own = [
                e for e in episodes if e.label == label and 0 <= e.peak / RATE - onset <= REACTION
            ]
            true |= set(own[:1])
            yield "faint, reactions found", bool(own)
        yield "faint, false episodes a video", len(episodes) - len(true)
        for name in ("turning", "talking"):
            video = person / f"{name}.mp4"
            yield f"{name}, right and ok", _right_and_ok(attempt.read(video), PosedTruth.of(video))


def turned(data: Path, preset: str, seed: int) -> Iterator[Measure]:
    """Calibrate each person on their two frontal stills, and read the other four."""
    shows = {"neutral": NEUTRAL, "smiling": "happiness"}
    for person in people_in(data / "turned"):
        lessons = [Lesson(person / f"{n}-front.jpg", label, "held") for n, label in shows.items()]
        attempt = Attempt(person.name, lessons, preset, seed)
        for name, label in shows.items():
            for side in ("left", "right"):
                (said,) = attempt.read(person / f"{name}-{side}.jpg").counted()
                yield "turned, right and ok", said == label
                yield "turned, wrong and ok", said not in (label, "")


def teaching(data: Path, preset: str, seed: int) -> Iterator[Measure]:
    """Leave an expression out, teach one episode of it from the second visit, and read the rest."""
    for number, (person, lessons) in enumerate(lessons_by_subject(data / "posed").items()):
        visit = data / "posed" / person / "visit2.mp4"
        truth = PosedTruth.of(visit)
        for label in BASIC_LABELS[1:][number % 3 :: 3]:
            start, end = _apexes(truth, label)[0]
            others = [lesson for lesson in lessons if lesson.expression != label]
            for name, margin in (("the apex", 0), ("with its ramps", RAMP)):
                taught = Lesson(visit, label, "held", end + margin, start - margin)
                result = Attempt(person, [*others, taught], preset, seed).read(visit)
                # The frames just after it are smoothed with those that were taught.
                score = _right_and_ok(result, truth, range(start - RAMP, end + RATE))
                yield f"taught from visit 2, {name}", score


def visits(data: Path, preset: str, seed: int) -> Iterator[Measure]:
    """Read `turning.mp4` after one take of each expression from one, two and three visits."""
    for person in people_in(data / "lifelike"):
        first = data / "posed" / person.name
        videos = [
            {label: first / f"{label}.mp4" for label in BASIC_LABELS},
            dict.fromkeys(BASIC_LABELS, first / "visit2.mp4"),
            dict.fromkeys(BASIC_LABELS, person / "talking.mp4"),
        ]
        lessons, scores, truth = [], [], PosedTruth.of(person / "turning.mp4")
        for count, visit in enumerate(videos, 1):
            for label, video in visit.items():
                start, end = _apexes(PosedTruth.of(video), label)[0]
                lessons.append(Lesson(video, label, "held", min(end, start + 2 * RATE), start))
            result = Attempt(person.name, lessons, preset, seed).read(person / "turning.mp4")
            scores.append(_right_and_ok(result, truth))
            yield f"after {count} visits: right and ok", scores[-1]
            found = result.analysis.predictions
            true = (truth.labels[:, None] == result.analysis.labels) * truth.intensity[:, None]
            error = np.abs(found.intensities - true[found.ticks]).sum(axis=1)
            yield f"after {count} visits: error of intensities", error.mean()
        yield "after 3 visits: gain on 1", scores[-1] - scores[0]


def _apexes(truth: PosedTruth, label: str) -> list[tuple[int, int]]:
    return runs_of(np.flatnonzero(truth.clear & (truth.labels == label)), bridge=3)


def _right_and_ok(result: Result, truth: PosedTruth, unscored: Sequence[int] = ()) -> float:
    scored = truth.clear & ~np.isin(np.arange(len(truth.clear)), unscored)
    return balanced_accuracy(truth.labels[scored], result.counted()[scored])
