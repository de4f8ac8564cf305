"""Following one person through a recording, whose parts other processes may read meanwhile.

At each cut the tracker starts afresh from that frame's faces, provided that the likeliest of them
continues the subject. A process can therefore read a part without knowing those before it, and its
work is used once that proviso is seen to hold. The faces are the same with any number of processes.
"""

import math
import zlib
from collections.abc import Generator, Iterable, Iterator
from concurrent.futures import BrokenExecutor
from contextlib import closing
from copy import deepcopy
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import NamedTuple

from engine.face.eyelids import EyeCache
from engine.face.faces import FacesInFrame
from engine.face.finder import Detection, FaceFinder, Orientation
from engine.face.glimpses import LidWatcher, Openings
from engine.face.picture import Picture
from engine.face.state import TrackerState
from engine.face.tracker import Tracker
from engine.face.weights import FaceWeights
from engine.parallel import in_order, process_count
from engine.types import FloatArray, ImageArray, Progress, ignore_progress
from engine.video.ahead import read_ahead
from engine.video.clock import Clock
from engine.video.cuts import Cut, find_cuts
from engine.video.frames import Frames, Glimpse
from engine.video.ticks import RATE, Rate, VideoLimits

Sample = tuple[int, ImageArray]


class FollowedFace(NamedTuple):
    face: FacesInFrame  # of length 1
    appearance: FloatArray
    saw_newcomer: bool  # the tracker's, up to this face
    between: Openings  # of the eyes, until the next tick


@dataclass(frozen=True)
class Task:
    """What a process needs to read a part.

    Attributes:
        known: as for `Tracker`.
        turns: as `Orientation` has them.
        usual: the subject's signature at the first cut after they appeared.
    """

    path: Path
    weights: FaceWeights
    limits: VideoLimits
    rate: Rate
    portraits: bool
    known: FloatArray | None = None
    turns: int | None = None
    usual: FloatArray | None = None


class Part(NamedTuple):
    """The ticks from `start` up to `end`, or to the last. They can be decoded from `cut`."""

    cut: Cut | None
    start: int
    end: int | None


@dataclass
class PartResult:
    """Empty but for `first_faces` if the part could not be started afresh.

    Attributes:
        first_faces: as `Tracker.restart` takes them.
        fingerprints: of its first tick, and of the next part's.
        is_whole: whether it has no gap, damage or restart of the clock.
    """

    first_faces: list[Detection] = field(default_factory=list)
    faces: list[FollowedFace] = field(default_factory=list)
    state: TrackerState | None = None
    saw_newcomer: bool = False
    clock: Clock = field(default_factory=Clock)
    fingerprints: tuple[object, object] = (None, None)
    is_whole: bool = False
    missing_seconds: float = 0.0


class Samples:
    """A video's pictures, a part at a time.

    Attributes:
        glimpses: by tick, the frames that follow a picture. Whoever takes the picture pops them.
    """

    def __init__(self, frames: Frames, rate: Rate) -> None:
        self.glimpses: dict[int, list[Glimpse]] = {}
        self._passed: list[Glimpse] = []
        self._frames, self._later = frames, frames.sample(rate, between=self._passed.append)
        self.next = next(self._later, None)

    def until(self, end: int | None) -> Iterator[Sample]:
        while (sample := self.next) and (end is None or sample[0] < end):
            self._passed.clear()
            self.next = next(self._later, None)
            self.glimpses[sample[0]] = self._passed.copy()
            yield sample

    def fingerprint(self) -> object:
        """Equal for two decoders only if their next tick, frame and picture are the same."""
        if self.next is None:
            return None
        tick, image = self.next
        return tick, self._frames.clock.frames[tick], zlib.crc32(image.data)


class Follower:
    """Iterate `faces` once. `frames` then says what was wrong with the file.

    Attributes:
        clock: the ticks so far.
    """

    def __init__(
        self, task: Task, finder: FaceFinder, orientation: Orientation, tracker: Tracker
    ) -> None:
        self._task, self._finder = replace(task, known=tracker.known), finder
        self._orientation, self._tracker = orientation, tracker
        self._first_faces: list[Detection] = []
        self.clock = Clock()

    def faces(self, frames: Frames, progress: Progress) -> Generator[FollowedFace, None, None]:
        rate, cuts = self._task.rate, find_cuts(self._task.path, frames.info.seconds)
        ticks = [cut.frame if rate == "native" else math.ceil(cut.seconds * rate) for cut in cuts]
        parts = list(map(Part, [None, *cuts], [0, *ticks], [*ticks, None]))
        samples, self.clock = Samples(frames, rate), frames.clock
        while parts:
            yield from self._follow(frames, samples, parts.pop(0), progress)
            if parts and self._task.usual is None and (subject := self._tracker.state.subject):
                self._task = replace(self._task, turns=self._orientation.turns, usual=subject.usual)
                if process_count() > 1 and frames.faults.is_whole:
                    parts = yield from self._from_helpers(frames, samples, parts, progress)

    def read_part(self, part: Part) -> PartResult:
        """By itself. Without a subject so far, the tracker takes the part's likeliest face."""
        assert part.cut is not None
        task, tracker = self._task, self._tracker
        with Frames(task.path, task.limits) as frames:
            if not frames.seek(part.cut, part.start):
                return PartResult()
            samples = Samples(frames, task.rate)
            first = samples.fingerprint()
            faces = list(self._follow(frames, samples, part, ignore_progress))
        if tracker.state.subject is None:
            return PartResult(self._first_faces)
        return PartResult(
            self._first_faces,
            faces,
            tracker.state,
            tracker.saw_newcomer,
            frames.clock.since(part.start),
            (first, samples.fingerprint()),
            frames.faults.is_whole,
            frames.missing_seconds,
        )

    def _follow(
        self, frames: Frames, samples: Samples, part: Part, progress: Progress
    ) -> Generator[FollowedFace, None, None]:
        eyes: EyeCache = {}
        lids = LidWatcher(self._task.weights, self._orientation)
        # Decoding, following and measuring each have a thread.
        with (
            closing(read_ahead(samples.until(part.end))) as images,
            closing(read_ahead(self._located(images, frames.clock))) as located,
        ):
            for tick, picture, face, saw_newcomer in located:
                progress(frames.share(frames.clock.seconds[tick]))
                glimpses = samples.glimpses.pop(tick)
                if face:
                    measured = self._finder.measure(picture, face, tick, eyes, self._task.portraits)
                    between = lids.openings(picture, face, measured, glimpses)
                    yield FollowedFace(measured, face.appearance, saw_newcomer, between)

    def _located(
        self, images: Iterable[Sample], clock: Clock
    ) -> Iterator[tuple[int, Picture, Detection | None, bool]]:
        tracker, usual, tenth = self._tracker, self._task.usual, None
        for tick, picture in self._orientation.upright(images):
            earlier, tenth = tenth, round(clock.seconds[tick] * RATE)
            if earlier is None and usual is not None:
                self._first_faces = tracker.likeliest_first(picture, usual)
                if tracker.restart(self._first_faces):
                    yield tick, picture, self._first_faces[0], tracker.saw_newcomer
                    continue
                if tracker.state.subject is None:
                    return
            face = tracker.locate(picture, counts=tenth != earlier)
            yield tick, picture, face, tracker.saw_newcomer

    def _from_helpers(
        self, frames: Frames, samples: Samples, parts: list[Part], progress: Progress
    ) -> Generator[FollowedFace, None, list[Part]]:
        """Returns the parts from the first faulty one on, with `samples` brought up to it."""
        tracker, expected = self._tracker, samples.fingerprint()
        self.clock, done = deepcopy(frames.clock), 0
        with closing(in_order(partial(_read_part, self._task), parts)) as futures:
            for part, future in zip(parts, futures, strict=True):
                if isinstance(future.exception(), BrokenExecutor):  # a helper was killed
                    break
                found = future.result()
                trial = Tracker(self._finder, deepcopy(tracker.state), known=tracker.known)
                is_continued = trial.restart(found.first_faces)
                before = tracker.saw_newcomer or trial.saw_newcomer
                if not is_continued:
                    here = Follower(self._task, self._finder, self._orientation, trial)
                    found = here.read_part(part)
                if not (found.state and found.is_whole and found.fingerprints[0] == expected):
                    break
                self.clock.continue_with(found.clock, part.start)
                tracker.state, tracker.saw_newcomer = found.state, before or found.saw_newcomer
                frames.missing_seconds, expected = found.missing_seconds, found.fingerprints[1]
                progress(frames.share(self.clock.seconds[-1]))
                yield from (f._replace(saw_newcomer=before or f.saw_newcomer) for f in found.faces)
                done += 1
        if done < len(parts):
            # Only a decoder that has seen all the earlier frames can place a fault in time.
            for _ in samples.until(parts[done].start):
                samples.glimpses.clear()
                progress(frames.share(self.clock.seconds[-1]))
            self.clock = frames.clock
        return parts[done:]


def _read_part(task: Task, part: Part) -> PartResult:
    finder = FaceFinder(task.weights)
    orientation, tracker = Orientation(finder, task.turns), Tracker(finder, known=task.known)
    return Follower(task, finder, orientation, tracker).read_part(part)
