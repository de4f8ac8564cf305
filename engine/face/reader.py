"""Reading a file to find the people in it, and the faces of each."""

from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, closing
from dataclasses import replace
from itertools import combinations
from pathlib import Path

import numpy as np

from engine.face.covers import is_covered
from engine.face.faces import FacesInFrame
from engine.face.finder import MAX_FACES
from engine.face.glimpses import BetweenTicks
from engine.face.parts import Helpers, Task, TrackReader
from engine.face.people import Person, join_tracks
from engine.face.spool import Index, Spool
from engine.face.weights import FaceWeights
from engine.features.sampling import spread
from engine.types import FloatArray, Progress, ignore_progress
from engine.video.clock import Clock
from engine.video.faults import Faults
from engine.video.frames import Frames
from engine.video.sound import sound_pieces
from engine.video.ticks import DEFAULT_LIMITS, RATE, Rate, VideoLimits

BATCH_SIZE = 600
_GLIMPSE_SECONDS = 0.5
"""The least time in view that makes a person. It is lowered if nobody is seen twice as long."""
_PLACES, _NEAR = 9, 0.08  # the second is a share of the frame's sides

Places = list[list[float]]
"""Rows of a tick and a face's x and y in shares of the frame, to find a person in a new reading."""


class FaceReader(ExitStack):
    """Reads a video or a still. In a `with` block, call `read`, and then ask for people's faces.

    Until the block ends, everyone's faces are held in `folder`, or else in the system's temporary
    one. Without `portraits`, which take time, the faces have empty ones. Without `helpers`, this
    process reads the whole file.

    Attributes, set by `read`:
        people: in order of arrival, and from left to right.
        ticks: how many ticks the recording has, with or without a face.
        clock: their times and source frames.
        missing_seconds: for a cut-off file, its claimed length minus what could be read; else 0.
        faults: what else was wrong with the file.
        size: the width and height of its frames, before `turns`.
        turns: the anticlockwise quarter turns that it needed, beyond those that it states.
        is_crowded: whether it showed more faces at once than are followed.
    """

    def __init__(
        self,
        path: Path,
        weights: FaceWeights,
        *,
        limits: VideoLimits = DEFAULT_LIMITS,
        rate: Rate = RATE,
        portraits: bool = False,
        folder: Path | None = None,
        helpers: Helpers | None = None,
    ) -> None:
        super().__init__()
        # Helper processes keep the working directory in which they were started.
        self._task, self._folder = Task(path.absolute(), weights, limits, rate, portraits), folder
        self._helpers = helpers
        self.people: list[Person] = []
        self.clock, self.faults, self.missing_seconds = Clock(), Faults(), 0.0
        self.size, self.turns, self.is_crowded = (0, 0), 0, False
        self.sound_start: float | None = None
        self.lead_in = 0.0

    def read(self, progress: Progress = ignore_progress) -> None:
        """Follow every face through the file, and join the tracks into `people`."""
        self._spool = self.enter_context(closing(Spool(self._folder)))
        with Frames(self._task.path, self._task.limits) as frames:
            found = TrackReader(self._task, frames, self._spool.add, progress)
            found.read_all(self._helpers)
        self.clock, self.faults, self.lead_in = found.clock, frames.faults, frames.info.lead_in
        self.missing_seconds, self.is_crowded = frames.missing_seconds, found.is_crowded
        self.size, self.turns = (
            (frames.info.width, frames.info.height),
            found.orientation.turns or 0,
        )
        # After a restart of the file's clock, its stamps no longer place the sound.
        self.sound_start = None if frames.info.still or frames.faults.restarts else frames.start
        people = join_tracks(found.tracks, round(1 / self._tick_seconds))
        least = min(_GLIMPSE_SECONDS, max(map(self.seconds_of, people), default=0) / 2)
        self.people = [person for person in people if self.seconds_of(person) >= least]
        progress(1.0)

    @property
    def ticks(self) -> int:
        return len(self.clock.frames)

    @property
    def notes(self) -> list[str]:
        """What a researcher should know of the file, besides its missing seconds."""
        rate = RATE if self._task.rate == "native" else self._task.rate
        lay = "upside down" if self.turns == 2 else "on its side"
        turned = f"The picture is {lay}, and was turned upright."
        crowded = (
            f"It shows more than {MAX_FACES} faces at once, and only {MAX_FACES} were followed. "
            "Crop the video to measure the others."
        )
        return self.faults.notes(rate) + [turned] * bool(self.turns) + [crowded] * self.is_crowded

    def seconds_of(self, person: Person) -> float:
        """Return a person's time in view."""
        return round(person.faces * self._tick_seconds, 3)

    @property
    def _tick_seconds(self) -> float:
        return (self.clock.seconds[-1] / (self.ticks - 1) if self.ticks > 1 else 0) or 1 / RATE

    def batches(self, person: Person, eyes: BetweenTicks | None = None) -> Iterator[FacesInFrame]:
        """Yield a person's faces in order, about `BATCH_SIZE` at a time.

        `eyes` is given their openings between the ticks.
        """
        if not person.tracks:
            return
        own = self._index_of(person)
        usual = float(np.median(own.covers[own.usable])) if own.usable.any() else 0.0
        batch: list[FacesInFrame] = []
        for faces, _, covers, between in self._spool.chunks(_numbers(person)):
            batch.append(_covering(faces, is_covered(covers, usual)))
            if eyes is not None:
                for tick, openings in zip(faces.ticks.tolist(), between, strict=True):
                    eyes.add(tick, openings)
            if sum(map(len, batch)) >= BATCH_SIZE:
                yield FacesInFrame.concatenate(batch)
                batch = []
        if batch:
            yield FacesInFrame.concatenate(batch)

    def portrait_of(self, person: Person) -> bytes:
        """Return the JPEG of a person's best face."""
        own = self._index_of(person)
        best = int(own.ticks[np.argmax(own.confidence + own.usable)])
        return next(self._spool.chunks(_numbers(person), best)).faces.portrait(0)

    def places_of(self, person: Person) -> Places:
        """Return a few of a person's positions over time, by which `person_at` finds them."""
        own = self._index_of(person)
        own = own.take(spread(np.arange(len(own)), _PLACES))
        return [
            [int(t), *xy]
            for t, xy in zip(own.ticks, own.places.astype(float).round(3).tolist(), strict=True)
        ]

    def person_at(self, places: Places) -> int | None:
        """Return the number of the person who matches the most `places`, or None if nobody does."""
        index, votes = self._spool.index(), Counter[int]()
        owners = {track: i for i, person in enumerate(self.people) for track in _numbers(person)}
        if index is None:
            return None
        for tick, *place in places:
            there = index.take(index.ticks == tick)
            distances = np.linalg.norm(there.places - place, axis=1)
            if len(there) and distances.min() < _NEAR:
                votes[owners.get(int(there.tracks[distances.argmin()]), -1)] += 1
        del votes[-1]
        return votes.most_common(1)[0][0] if votes else None

    def are_together(self, numbers: Sequence[int]) -> bool:
        """Return whether any two of these people are ever in view at once."""
        return any(self.people[a].meets(self.people[b]) for a, b in combinations(numbers, 2))

    def sound(self, progress: Progress = ignore_progress) -> Iterator[tuple[float, FloatArray]]:
        """Yield the file's `sound_pieces` on the faces' clock."""
        if self.sound_start is not None:
            for piece in sound_pieces(self._task.path, self.sound_start):
                progress(1.0)  # lets the caller stop
                yield piece

    def _index_of(self, person: Person) -> Index:
        index = self._spool.index()
        assert index is not None
        return index.take(np.isin(index.tracks, _numbers(person)))


def _numbers(person: Person) -> list[int]:
    return [track.number for track in person.tracks]


def _covering(faces: FacesInFrame, covered: np.ndarray) -> FacesInFrame:
    """Return the faces, with the `covered` ones marked unusable, unreadable and mouth unseen."""
    seen = {name: getattr(faces, name) & ~covered for name in ("usable", "readable", "mouth_seen")}
    return replace(faces, **seen)
