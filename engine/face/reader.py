"""From a file to the faces of one person."""

from collections.abc import Iterator
from contextlib import closing
from pathlib import Path

from engine.face.faces import Faces
from engine.face.finder import FaceFinder
from engine.face.tracker import Tracker
from engine.face.weights import FaceWeights
from engine.types import FloatArray, Progress, ignore_progress
from engine.video.ahead import read_ahead
from engine.video.frames import DEFAULT_LIMITS, RATE, Frames, VideoLimits

BATCH_SIZE = 600


class FaceReader:
    """Reads a video or a still. `known` and `choice` pick among several faces, as in `Tracker`.

    Attributes, set once `batches` is exhausted:
        ticks: how many ticks the recording has, with or without a face.
        missing_seconds: for a cut-off file, its claimed length minus what could be read; else 0.
        candidates: portraits of the faces present when the first was found, left to right.
        chosen: which of them was followed.
        appearance: that person's signature, to pass as `known` for their other recordings.
    """

    def __init__(
        self,
        path: Path,
        weights: FaceWeights,
        *,
        limits: VideoLimits = DEFAULT_LIMITS,
        known: FloatArray | None = None,
        choice: int | None = None,
    ) -> None:
        self._path = path
        self._weights = weights
        self._limits = limits
        self._known = known
        self._choice = choice
        self.ticks = 0
        self.missing_seconds = 0.0
        self.candidates: list[bytes] = []
        self.chosen = 0
        self.appearance: FloatArray | None = None

    def batches(self, progress: Progress = ignore_progress) -> Iterator[Faces]:
        """The faces in order, 1 to `BATCH_SIZE` at a time. Nothing comes if there is no face."""
        finder = FaceFinder(self._weights)
        tracker = Tracker(finder, known=self._known, choice=self._choice)
        batch: list[Faces] = []
        # Decoding, following and measuring each have a thread.
        with (
            Frames(self._path, self._limits) as frames,
            closing(read_ahead(frames.sample())) as pictures,
            closing(read_ahead((t, image, tracker.locate(image)) for t, image in pictures)) as seen,
        ):
            for tick, image, face in seen:
                progress(frames.share(tick / RATE))
                if face:
                    batch.append(finder.measure(image, face, tick))
                if len(batch) == BATCH_SIZE:
                    yield Faces.concatenate(batch)
                    batch = []
        self.ticks, self.missing_seconds = frames.ticks, frames.missing_seconds
        self.candidates, self.chosen = tracker.candidates, tracker.chosen
        self.appearance = tracker.state.subject.usual if tracker.state.subject else None
        if batch:
            yield Faces.concatenate(batch)
        progress(1.0)
