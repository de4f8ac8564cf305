"""How each set of recordings is divided and scored."""

from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

import av
import cv2
import numpy as np
from numpy.typing import NDArray
from scipy.stats import spearmanr

from benchmarks.accuracy.conversations import conversations
from benchmarks.accuracy.coverage import coverage
from benchmarks.accuracy.discovery import discovery
from benchmarks.accuracy.ellipses import ellipses
from benchmarks.accuracy.figures import NAMES, Measure, average
from benchmarks.accuracy.following import following
from benchmarks.accuracy.gestures import gestures
from benchmarks.accuracy.identity import identity
from benchmarks.accuracy.lifelike import lifelike, teaching, turned, visits
from benchmarks.accuracy.measures import measures
from benchmarks.accuracy.movement import movement
from benchmarks.accuracy.product import Attempt, Lesson
from benchmarks.accuracy.second_takes import second_takes
from benchmarks.accuracy.sides import sides
from benchmarks.accuracy.tables import lessons_by_subject
from benchmarks.accuracy.trials import trials
from benchmarks.accuracy.units import units
from engine.episodes import Episode
from engine.labels import NEUTRAL
from engine.predictions import METHODS
from engine.video.ticks import RATE
from learning.truth import PosedTruth, balanced_accuracy, read_table

TAKE_MARGIN = 3
"""Ticks on either side of a take that are not scored, since its times are no more exact."""
HELD_OUT_STILLS = 3


def posed(data: Path, preset: str, seed: int) -> Iterator[Measure]:
    """Train on the first visit and read the second; then again with an expression left out."""
    for number, (person, lessons) in enumerate(lessons_by_subject(data / "posed").items()):
        visit = data / "posed" / person / "visit2.mp4"
        truth = PosedTruth.of(visit)
        result = Attempt(person, lessons, preset, seed).read(visit)
        predictions, ticks = result.analysis.predictions, result.analysis.predictions.ticks
        labels, clear = truth.labels[ticks], truth.clear[ticks]
        for method, name in NAMES.items():
            said = result.said[method]
            yield f"posed, visit 2: {name}", balanced_accuracy(labels[clear], said[clear])
        correlation = spearmanr(truth.intensity[ticks], predictions.intensity).statistic
        yield "posed, intensity: rank correlation", correlation
        yield "posed, unfamiliar: false alarms", predictions.unfamiliar.mean()

        # Two for each person, in rotation, leave every expression out equally often.
        for left in [each for each in lessons if each.expression != NEUTRAL][number % 3 :: 3]:
            rest = [lesson for lesson in lessons if lesson is not left]
            status = Attempt(person, rest, preset, seed).read(visit).analysis.status
            shown = truth.clear & (truth.labels == left.expression)
            yield "posed, unfamiliar: hits", np.mean(status[shown] == "unfamiliar")


def spoken(data: Path, preset: str, seed: int) -> Iterator[Measure]:
    """Hold out each sentence in turn. A clip takes the commonest label of its frames."""
    for actor, lessons in lessons_by_subject(data / "spoken").items():
        for sentence in sorted({_sentence(lesson) for lesson in lessons}):
            attempt = Attempt(actor, [x for x in lessons if _sentence(x) != sentence], preset, seed)
            for clip in (x for x in lessons if _sentence(x) == sentence):
                result = attempt.read(clip.file)
                for method, name in NAMES.items():
                    ((commonest, _),) = Counter(result.said[method]).most_common(1)
                    yield f"spoken, by clip: {name}", commonest == clip.expression
                for method, name in NAMES.items():
                    hits = result.said[method] == clip.expression
                    yield f"spoken, by frame: {name}", hits.mean()
                for unfamiliar in result.analysis.predictions.unfamiliar:
                    yield "spoken, unfamiliar: false alarms", unfamiliar
                yield "spoken, clips without a face", not len(result.analysis.predictions)


def _sentence(lesson: Lesson) -> str:
    return lesson.file.name.split("-")[1]


def takes(data: Path, preset: str, seed: int) -> Iterator[Measure]:
    """Train on all takes; then cut each recording between its last two, and read what follows."""
    times: dict[str, list[list[int]]] = {}
    for row in read_table(data / "takes" / "takes.csv"):
        ticks = [round(float(row[edge]) * RATE) for edge in ("start_s", "end_s")]
        times.setdefault(row["video"], []).append(ticks)
    cuts = {video: (spans[-2][1] + spans[-1][0]) // 2 for video, spans in times.items()}
    for person, whole in lessons_by_subject(data / "takes").items():
        attempt = Attempt(person, whole, preset, seed)
        for lesson in whole:
            for take in times[lesson.file.name]:
                found = _is_found(attempt.read(lesson.file).episodes(), lesson.expression, *take)
                yield "takes, trained on all: found", found
        later = attempt.read(data / "wild" / "leaves-and-returns.mov")
        yield "another day at rest, episodes", len(later.episodes())
        for method in METHODS:
            yield f"another day at rest: {NAMES[method]}", np.mean(later.said[method] == NEUTRAL)

        lessons = [lesson._replace(end=cuts[lesson.file.name]) for lesson in whole]
        attempt = Attempt(person, lessons, preset, seed)
        for file, expression, *_ in lessons:
            result, (start, end) = attempt.read(file, cuts[file.name]), times[file.name][-1]
            seen = result.analysis.predictions.ticks
            between = (seen < start - TAKE_MARGIN) | (seen > end + TAKE_MARGIN)
            for method in METHODS:
                for said in result.said[method][between]:
                    yield f"takes, neutral frames: {NAMES[method]}", said == NEUTRAL
                found = _is_found(result.episodes(method), expression, start, end)
                yield f"takes, last one found: {NAMES[method]}", found


def _is_found(episodes: list[Episode], label: str, start: int, end: int) -> bool:
    return any(e.label == label and e.status == "ok" and start <= e.peak <= end for e in episodes)


def stills(data: Path, preset: str, seed: int) -> Iterator[Measure]:
    """Train on one or two frames of each expression, and name frames of the second visit."""
    for person, videos in lessons_by_subject(data / "posed").items():
        with TemporaryDirectory() as name:
            folder = Path(name)
            taught = [_save_stills(v.file, v.expression, 2, folder) for v in videos]
            visit = data / "posed" / person / "visit2.mp4"
            held_out = [_save_stills(visit, v.expression, HELD_OUT_STILLS, folder) for v in videos]
            for count in (1, 2):
                lessons = [still for each in taught for still in each[:count]]
                attempt = Attempt(person, lessons, preset, seed)
                for still in (still for each in held_out for still in each):
                    said = attempt.read(still.file).said
                    for method in METHODS:
                        right = said[method][0] == still.expression
                        yield f"stills, {count} of each: {NAMES[method]}", right


def _save_stills(video: Path, label: str, count: int, folder: Path) -> list[Lesson]:
    """Save clear frames of one label as PNG files, spread evenly over the video."""
    truth = PosedTruth.of(video)
    clear = np.flatnonzero(truth.clear & (truth.labels == label))
    wanted: NDArray[np.int_] = clear[(2 * np.arange(count) + 1) * len(clear) // (2 * count)]
    lessons = []
    with av.open(video) as container:
        for tick, frame in enumerate(container.decode(video=0)):
            if tick in wanted:
                file = folder / f"{video.stem}-{tick}.png"
                cv2.imwrite(str(file), frame.to_ndarray(format="bgr24"))
                lessons.append(Lesson(file, label, "held"))
    return lessons


SETS = {
    "posed": posed,
    "spoken": spoken,
    "takes": takes,
    "stills": stills,
    "second takes": second_takes,
    "discovery": discovery,
    "lifelike": lifelike,
    "trials": trials,
    "turned": turned,
    "teaching": teaching,
    "visits": visits,
    "measures": measures,
}
SETS_WITHOUT_A_MODEL = {
    "following": following,
    "identity": identity,
    "ellipses": ellipses,
    "units": units,
    "coverage": coverage,
    "movement": movement,
    "gestures": gestures,
    "sides": sides,
    "conversations": conversations,
}
"""The sets whose figures are the same under any preset."""
SETS |= SETS_WITHOUT_A_MODEL


def score(name: str, data: Path, preset: str, seed: int) -> dict[str, float]:
    """Return the figures of one of `SETS`."""
    return average(SETS[name](data, preset, seed))
