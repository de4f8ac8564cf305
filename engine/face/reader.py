"""From a file to the faces of one person."""

from collections import defaultdict
from collections.abc import Callable, Generator, Iterator
from contextlib import closing
from pathlib import Path

from engine.errors import InputError
from engine.face.appearance import UNLIKE_KNOWN
from engine.face.candidates import (
    SEARCH_TICKS,
    Candidate,
    Evidence,
    find_candidates,
    likeliest,
    waiting_for,
)
from engine.face.faces import Faces, FacesInFrame
from engine.face.finder import FaceFinder, Orientation
from engine.face.following import FollowedFace, Follower, Task
from engine.face.glimpses import BetweenTicks
from engine.face.picture import Picture
from engine.face.tracker import Tracker
from engine.face.weights import FaceWeights
from engine.types import FloatArray, Progress, ignore_progress
from engine.video.clock import Clock
from engine.video.faults import Faults
from engine.video.frames import Frames
from engine.video.sound import sound_pieces
from engine.video.ticks import DEFAULT_LIMITS, RATE, Rate, VideoLimits

BATCH_SIZE = 600


class FaceReader:
    """Reads a video or a still.

    It follows candidate number `choice`, else the one most like the `known` appearance, even if
    they come a little later, else the largest and most central of the first faces. A face that
    moves goes before a photo. Without `portraits`, which take time, the faces have empty ones.

    Attributes, set once `batches` is exhausted:
        ticks: how many ticks the recording has, with or without a face.
        clock: their times and source frames. It grows while the faces are read.
        missing_seconds: for a cut-off file, its claimed length minus what could be read; else 0.
        faults: what else was wrong with the file.
        size: the width and height of its frames, before `turns`.
        turns: the anticlockwise quarter turns that it needed, beyond those that it states.
        candidates: portraits of the first faces, left to right, then of those who come within
            two minutes, if the followed person came later, left, or is unlike `known`. The
            numbers do not depend on who is followed.
        chosen: which of them was followed.
        appearance: that person's signature, to pass as `known` for their other recordings.
        between: by the person's number, their eyes' openings between the ticks.
    """

    def __init__(
        self,
        path: Path,
        weights: FaceWeights,
        *,
        limits: VideoLimits = DEFAULT_LIMITS,
        known: FloatArray | None = None,
        choice: int | None = None,
        rate: Rate = RATE,
        portraits: bool = True,
    ) -> None:
        self._portraits = portraits
        self._rate = rate
        self._path = path
        self._weights = weights
        self._limits = limits
        self._known = known
        self._choice = choice
        self.ticks = 0
        self.clock = Clock()
        self.missing_seconds = 0.0
        self.faults = Faults()
        self.size = (0, 0)
        self.turns = 0
        self.candidates: list[bytes] = []
        self.chosen = 0
        self.appearance: FloatArray | None = None
        self.between: dict[int, BetweenTicks] = defaultdict(BetweenTicks)
        self._sound_start: float | None = None

    def batches(self, progress: Progress = ignore_progress) -> Iterator[Faces]:
        """The faces in order, 1 to `BATCH_SIZE` at a time. Nothing comes if there is no face."""
        return (faces.aligned for faces in self.batches_in_frame(progress))

    def batches_in_frame(self, progress: Progress = ignore_progress) -> Iterator[FacesInFrame]:
        finder = FaceFinder(self._weights)
        self._orientation = Orientation(finder)
        batch: list[FacesInFrame] = []
        with closing(self._subject(finder, progress)) as faces:
            for face in faces:
                batch.append(face.face)
                self.between[0].add(int(face.face.ticks[0]), face.between)
                if len(batch) == BATCH_SIZE:
                    yield FacesInFrame.concatenate(batch)
                    batch = []
        if batch:
            yield FacesInFrame.concatenate(batch)
        self.turns = self._orientation.turns or 0
        progress(1.0)

    @property
    def notes(self) -> list[str]:
        """What a researcher should know of the file, besides its missing seconds."""
        rate = RATE if self._rate == "native" else self._rate
        lay = "upside down" if self.turns == 2 else "on its side"
        turned = f"The picture is {lay}, and was turned upright."
        return self.faults.notes(rate) + ([turned] if self.turns else [])

    def sound(self, progress: Progress = ignore_progress) -> Iterator[tuple[float, FloatArray]]:
        """Once the faces are read, yield the file's `sound_pieces` on their clock."""
        if self._sound_start is not None:
            for piece in sound_pieces(self._path, self._sound_start):
                progress(1.0)  # lets the caller stop
                yield piece

    def _subject(
        self, finder: FaceFinder, progress: Progress
    ) -> Generator[FollowedFace, None, None]:
        """Follow the right person. A recording that shows nobody else is decoded only once."""
        tracker, candidates = Tracker(finder, known=self._known), list[Candidate]()
        evidence = Evidence(self._known)
        done = False
        if self._choice is None:
            with closing(self._follow(finder, tracker, evidence, progress)) as faces:
                done = yield from _unless_mistaken(faces, tracker, evidence)
        if not done:
            candidates = self._find_candidates(finder, self._choice is None, lambda: progress(0.0))
            tracker, evidence = self._tracker_for(candidates, finder), Evidence(self._known)
            yield from self._follow(finder, tracker, evidence, progress)
        subject = tracker.state.subject
        if subject is None:
            return
        self.chosen, self.appearance = tracker.chosen, subject.usual
        self.candidates = tracker.candidates
        # Offer latecomers as candidates only if they may be the subject.
        came_later, is_unlike = not tracker.candidates, evidence.difference >= UNLIKE_KNOWN
        if came_later or (tracker.saw_newcomer and (is_unlike or not subject.present)):
            if not any(candidate.late for candidate in candidates):
                candidates = self._find_candidates(finder, False, lambda: progress(1.0))
            self.candidates = [candidate.portrait for candidate in candidates]

    def _tracker_for(self, candidates: list[Candidate], finder: FaceFinder) -> Tracker:
        if not candidates:
            return Tracker(finder)
        choice = likeliest(candidates) if self._choice is None else self._choice
        if not 0 <= choice < len(candidates):
            raise InputError(f"The chosen face is not among the {len(candidates)} that were found.")
        if not candidates[choice].late:
            return Tracker(finder, choice=choice)
        tracker = Tracker(finder, waiting_for(candidates[choice], candidates))
        tracker.chosen = choice
        return tracker

    def _follow(
        self, finder: FaceFinder, tracker: Tracker, evidence: Evidence, progress: Progress
    ) -> Generator[FollowedFace, None, None]:
        """The faces one by one. Each is added to `evidence` first."""
        task = Task(self._path, self._weights, self._limits, self._rate, self._portraits)
        follower = Follower(task, finder, self._orientation, tracker)
        with (
            Frames(self._path, self._limits) as frames,
            closing(follower.faces(frames, progress)) as faces,
        ):
            for each in faces:
                self.clock = follower.clock
                evidence.add(each.appearance)
                yield each
        self.clock = follower.clock
        self._describe(frames)

    def _describe(self, frames: Frames) -> None:
        self.ticks, self.missing_seconds = len(self.clock.frames), frames.missing_seconds
        self.faults, self.size = frames.faults, (frames.info.width, frames.info.height)
        # After a restart of the file's clock, its stamps no longer place the sound.
        self._sound_start = None if frames.info.still or frames.faults.restarts else frames.start

    def _find_candidates(
        self, finder: FaceFinder, until_found: bool, allow_stop: Callable[[], None]
    ) -> list[Candidate]:
        def pictures(frames: Frames) -> Iterator[tuple[int, Picture]]:
            for each in self._orientation.upright(frames.sample()):
                allow_stop()
                yield each

        with Frames(self._path, self._limits) as frames:
            return find_candidates(pictures(frames), finder, self._known, until_found=until_found)


def _unless_mistaken(
    faces: Iterator[FollowedFace], tracker: Tracker, evidence: Evidence
) -> Generator[FollowedFace, None, bool]:
    """All the faces, or none and False if someone else in view may be the subject instead."""

    def has_rival(saw_newcomer: bool) -> bool:
        if evidence.is_photo:
            return saw_newcomer or len(tracker.candidates) > 1
        return saw_newcomer and not evidence.is_like_known

    held = []
    for face in faces:
        held.append(face)
        if has_rival(face.saw_newcomer):
            return False
        if evidence.is_enough or len(held) >= SEARCH_TICKS:
            break
    else:
        if has_rival(tracker.saw_newcomer):
            return False
    yield from held
    yield from faces
    return True
