"""Finding a file's tracks, part by part, in this process or in helpers.

The tracker starts afresh in each part, so the tracks are the same with any number of processes.
"""

import math
import zlib
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import BrokenExecutor, Future
from contextlib import closing
from copy import deepcopy
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import NamedTuple, TypeVar

import numpy as np

from engine.face.eyelids import EyeCache
from engine.face.faces import FacesInFrame
from engine.face.finder import Detection, FaceFinder, Orientation
from engine.face.glimpses import LidWatcher, Openings
from engine.face.spool import Chunk
from engine.face.tracker import Track, Tracker
from engine.face.weights import FaceWeights
from engine.types import ImageArray, Progress, ignore_progress
from engine.video.ahead import read_ahead
from engine.video.clock import Clock
from engine.video.cuts import Cut, find_cuts
from engine.video.frames import Frames, Glimpse
from engine.video.ticks import Rate, VideoLimits

T = TypeVar("T")
Sample = tuple[int, ImageArray]

_FACES_PER_CHUNK = 100


@dataclass(frozen=True)
class Task:
    """What a process needs to read a part. `turns` are as `Orientation` has them."""

    path: Path
    weights: FaceWeights
    limits: VideoLimits
    rate: Rate
    portraits: bool
    turns: int | None = None


class Part(NamedTuple):
    """The ticks from `start` up to `end`, or to the last. They can be decoded from `cut`."""

    cut: Cut | None
    start: int
    end: int | None


@dataclass
class PartResult:
    """What a helper process found in a part.

    It is used only if it `is_whole`, and its first fingerprint is the expected one.

    Attributes:
        fingerprints: the `Samples.fingerprint` at its first tick, and at the next part's.
        is_whole: whether it has no gap, damage or restart of the clock.
    """

    chunks: list[Chunk] = field(default_factory=list)
    tracks: list[Track] = field(default_factory=list)
    is_crowded: bool = False
    clock: Clock = field(default_factory=Clock)
    fingerprints: tuple[object, object] = (None, None)
    is_whole: bool = False
    missing_seconds: float = 0.0


Helpers = Callable[
    [Callable[[Part], PartResult], list[Part]], Generator[Future[PartResult], None, None]
]
"""A callable that reads each part in another process, and yields the futures in order."""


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
        """Yield each (tick, image) before tick `end`, or to the end of the file if it is None."""
        while (sample := self.next) and (end is None or sample[0] < end):
            self._passed.clear()
            self.next = next(self._later, None)
            self.glimpses[sample[0]] = self._passed.copy()
            yield sample

    def fingerprint(self) -> object:
        """Return the next sample's tick, frame number and checksum, to compare two decoders."""
        if self.next is None:
            return None
        tick, image = self.next
        return tick, self._frames.clock.frames[tick], zlib.crc32(image.data)


class TrackReader:
    """Follows every face through open `frames`, and hands the faces to `keep`. Use it once.

    Attributes:
        tracks, clock: the tracks and the ticks so far.
        is_crowded: as for `Tracker`.
    """

    def __init__(
        self, task: Task, frames: Frames, keep: Callable[[Chunk], object], progress: Progress
    ) -> None:
        self._task, self._frames, self._keep, self._progress = task, frames, keep, progress
        self._finder = FaceFinder(task.weights)
        self.orientation = Orientation(self._finder, task.turns)
        self._lids = LidWatcher(task.weights, self.orientation)
        self.samples = Samples(frames, task.rate)
        self.tracks: list[Track] = []
        self.clock, self.is_crowded = frames.clock, False

    def read_all(self, helpers: Helpers | None = None) -> None:
        """Read the whole file. After its first part, `helpers` read the others if they can."""
        rate, cuts = self._task.rate, find_cuts(self._task.path, self._frames.info.seconds)
        ticks = [cut.frame if rate == "native" else math.ceil(cut.seconds * rate) for cut in cuts]
        parts = list(map(Part, [None, *cuts], [0, *ticks], [*ticks, None]))
        while parts:
            self.read(parts.pop(0))
            # Helpers must be told which way is up, and the first face shows it.
            if parts and helpers and self.orientation.turns is not None:
                if self._frames.faults.is_whole:
                    parts = self._from_helpers(helpers, parts)
                helpers = None

    def read(self, part: Part) -> None:
        """Read the part that comes next in `samples`."""
        eyes: dict[int, EyeCache] = {}
        waiting: list[tuple[FacesInFrame, int, float, Openings]] = []
        # In a video, decoding, following and measuring each have a thread.
        ahead = _in_turn if self._frames.info.still else read_ahead
        with (
            closing(ahead(self.samples.until(part.end))) as images,
            closing(ahead(self._follow(images))) as followed,
        ):
            for tick, seen in followed:
                self._progress(self._frames.share(self.clock.seconds[tick]))
                glimpses = self.samples.glimpses.pop(tick)
                eyes = {number: eyes.get(number, {}) for number in seen}
                for number, face in seen.items():
                    measured = self._finder.measure(face, tick, eyes[number], self._task.portraits)
                    between = self._lids.openings(face, measured, glimpses)
                    waiting.append((measured, number, face.cover, between))
                if len(waiting) >= _FACES_PER_CHUNK:
                    self._hand_over(waiting)
        self._hand_over(waiting)

    def _follow(self, images: Iterable[Sample]) -> Iterator[tuple[int, dict[int, Detection]]]:
        tracker = Tracker(self._finder)
        for tick, picture, found in self.orientation.upright(images):
            seen = tracker.step(picture, tick, self.clock.seconds[tick], found)
            self.tracks += [track for track, _ in seen if track.start == tick]
            self.is_crowded |= tracker.is_crowded
            yield tick, {track.number: face for track, face in seen}

    def _hand_over(self, waiting: list[tuple[FacesInFrame, int, float, Openings]]) -> None:
        if waiting:
            faces, tracks, covers, between = zip(*waiting, strict=True)
            whole = FacesInFrame.concatenate(faces)
            self._keep(Chunk(whole, np.array(tracks), np.array(covers, np.float32), between))
            waiting.clear()

    def _from_helpers(self, helpers: Helpers, parts: list[Part]) -> list[Part]:
        """Have helpers read the parts, and return those that this process must still read.

        Those are the first faulty part and all after it. `samples` is advanced to their start.
        """
        frames, expected = self._frames, self.samples.fingerprint()
        self.clock, done = deepcopy(frames.clock), 0
        task = replace(self._task, turns=self.orientation.turns)
        with closing(helpers(partial(_read_part, task), parts)) as futures:
            for part, future in zip(parts, futures, strict=True):
                if isinstance(future.exception(), BrokenExecutor):  # a helper was killed
                    break
                found = future.result()
                if not (found.is_whole and found.fingerprints[0] == expected):
                    break
                self.clock.continue_with(found.clock, part.start)
                frames.missing_seconds, expected = found.missing_seconds, found.fingerprints[1]
                self.tracks += found.tracks
                self.is_crowded |= found.is_crowded
                for chunk in found.chunks:
                    self._keep(chunk)
                self._progress(frames.share(self.clock.seconds[-1]))
                done += 1
        if done < len(parts):
            # Only a decoder that has seen all the earlier frames can place a fault in time.
            for _ in self.samples.until(parts[done].start):
                self.samples.glimpses.clear()
                self._progress(frames.share(self.clock.seconds[-1]))
            self.clock = frames.clock
        return parts[done:]


def _in_turn(items: Iterator[T]) -> Generator[T, None, None]:
    yield from items


def _read_part(task: Task, part: Part) -> PartResult:
    assert part.cut is not None
    chunks: list[Chunk] = []
    with Frames(task.path, task.limits) as frames:
        if not frames.seek(part.cut, part.start):
            return PartResult()
        reader = TrackReader(task, frames, chunks.append, ignore_progress)
        first = reader.samples.fingerprint()
        reader.read(part)
    return PartResult(
        chunks,
        reader.tracks,
        reader.is_crowded,
        frames.clock.since(part.start),
        (first, reader.samples.fingerprint()),
        frames.faults.is_whole,
        frames.missing_seconds,
    )
