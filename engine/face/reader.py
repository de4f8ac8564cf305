"""From a file to the faces of one person."""

from collections.abc import Callable, Generator, Iterator
from contextlib import closing
from pathlib import Path

from engine.errors import InputError
from engine.face.appearance import LIKE_KNOWN, difference
from engine.face.candidates import Candidate, find_candidates, late_subject, waiting_for
from engine.face.eyelids import EyeCache
from engine.face.faces import Faces, FacesInFrame
from engine.face.finder import Detection, FaceFinder, Orientation
from engine.face.picture import Picture
from engine.face.tracker import Tracker
from engine.face.weights import FaceWeights
from engine.types import FloatArray, Progress, ignore_progress
from engine.video.ahead import read_ahead
from engine.video.faults import Faults
from engine.video.frames import DEFAULT_LIMITS, RATE, Clock, Frames, Rate, VideoLimits

BATCH_SIZE = 600
UNLIKE_KNOWN = 0.35  # more than light and pose change one person's signature between days

_Seen = tuple[int, Picture, Detection]


class FaceReader:
    """Reads a video or a still.

    It follows candidate number `choice`, else the one most like the `known` appearance, even if
    they come a little later, else the largest and most central of the first faces.

    Attributes, set once `batches` is exhausted:
        ticks: how many ticks the recording has, with or without a face.
        clock: their times and source frames. It grows while the faces are read.
        missing_seconds: for a cut-off file, its claimed length minus what could be read; else 0.
        faults: what else was wrong with the file.
        size: the width and height of its frames, before `turns`.
        turns: the anticlockwise quarter turns that it needed, beyond those that it states.
        candidates: portraits of the first faces, left to right, then of those who come within
            two minutes, if the followed person came later, left, or is `unlike_known`. The
            numbers do not depend on who is followed.
        chosen: which of them was followed.
        appearance: that person's signature, to pass as `known` for their other recordings.
        unlike_known: whether that person never came near the `known` appearance.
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
    ) -> None:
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
        self.unlike_known = False
        self.appearance: FloatArray | None = None

    def batches(self, progress: Progress = ignore_progress) -> Iterator[Faces]:
        """The faces in order, 1 to `BATCH_SIZE` at a time. Nothing comes if there is no face."""
        return (faces.aligned for faces in self.batches_in_frame(progress))

    def batches_in_frame(self, progress: Progress = ignore_progress) -> Iterator[FacesInFrame]:
        finder = FaceFinder(self._weights)
        self._orientation = Orientation(finder)
        batch: list[FacesInFrame] = []
        eyes: EyeCache = {}
        with closing(self._subject(finder, progress)) as seen:
            for tick, picture, face in seen:
                batch.append(finder.measure(picture, face, tick, eyes))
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

    def _subject(self, finder: FaceFinder, progress: Progress) -> Generator[_Seen, None, None]:
        """Follow the right person. Most recordings show one, and are decoded only once."""
        tracker, candidates = Tracker(finder, known=self._known), list[Candidate]()
        done = self._choice is None and (yield from self._follow(tracker, progress, tentative=True))
        if not done:
            known = self._known if self._choice is None else None
            candidates = self._find_candidates(finder, known, lambda: progress(0.0))
            tracker = self._tracker_for(candidates, finder)
            matched = False
            for tick, picture, face in self._follow(tracker, progress):
                matched = matched or self._known_difference(face) < UNLIKE_KNOWN
                self.unlike_known = not matched
                yield tick, picture, face
        subject = tracker.state.subject
        if subject is None:
            return
        self.chosen, self.appearance = tracker.chosen, subject.usual
        self.candidates = tracker.candidates
        # Offer latecomers as candidates only if they may be the subject.
        came_later = not tracker.candidates
        if came_later or (tracker.saw_newcomer and (self.unlike_known or not subject.present)):
            if not any(candidate.late for candidate in candidates):
                candidates = self._find_candidates(finder, None, lambda: progress(1.0))
            self.candidates = [candidate.portrait for candidate in candidates]

    def _tracker_for(self, candidates: list[Candidate], finder: FaceFinder) -> Tracker:
        if not candidates:
            return Tracker(finder)
        choice = late_subject(candidates) if self._choice is None else self._choice
        if choice is not None and not 0 <= choice < len(candidates):
            raise InputError(f"The chosen face is not among the {len(candidates)} that were found.")
        if choice is None or not candidates[choice].late:
            return Tracker(finder, known=self._known, choice=choice)
        tracker = Tracker(finder, waiting_for(candidates[choice], candidates))
        tracker.chosen = choice
        return tracker

    def _follow(
        self, tracker: Tracker, progress: Progress, *, tentative: bool = False
    ) -> Generator[_Seen, None, bool]:
        """If `tentative`, yields nothing and returns False if the first face matches poorly."""
        # Decoding, following and measuring each have a thread.
        with (
            Frames(self._path, self._limits) as frames,
            closing(read_ahead(frames.sample(self._rate))) as images,
            closing(
                read_ahead((t, p, tracker.locate(p)) for t, p in self._orientation.upright(images))
            ) as seen,
        ):
            self.clock = frames.clock
            for tick, picture, face in seen:
                progress(frames.share(self.clock.seconds[tick]))
                if face is None:
                    continue
                if tentative and self._known_difference(face) >= LIKE_KNOWN:
                    return False
                tentative = False
                yield tick, picture, face
        self._describe(frames)
        return True

    def _describe(self, frames: Frames) -> None:
        self.ticks, self.missing_seconds = frames.ticks, frames.missing_seconds
        self.faults, self.size = frames.faults, (frames.info.width, frames.info.height)

    def _known_difference(self, face: Detection) -> float:
        return 0.0 if self._known is None else difference(face.appearance, self._known)

    def _find_candidates(
        self, finder: FaceFinder, known: FloatArray | None, allow_stop: Callable[[], None]
    ) -> list[Candidate]:
        def pictures(frames: Frames) -> Iterator[tuple[int, Picture]]:
            for each in self._orientation.upright(frames.sample()):
                allow_stop()
                yield each

        with Frames(self._path, self._limits) as frames:
            return find_candidates(pictures(frames), finder, known)
