"""The frames that a subject's categories and models are learnt from."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Protocol

import numpy as np

from engine.errors import InputError
from engine.face.faces import Faces
from engine.types import BoolArray, IntArray, Pattern


class FaceSource(Protocol):
    """`Faces`, or an object that loads them on demand, since 50,000 would take 800 MB."""

    @property
    def ticks(self) -> IntArray: ...

    def __len__(self) -> int: ...

    def take(self, index: IntArray) -> Faces:
        """Return the faces at `index`, which is ascending and not empty."""


@dataclass(frozen=True)
class _Selection:
    source: FaceSource
    places: IntArray

    @property
    def ticks(self) -> IntArray:
        return self.source.ticks[self.places]

    def __len__(self) -> int:
        return len(self.places)

    def take(self, index: IntArray) -> Faces:
        return self.source.take(self.places[index])


@dataclass(frozen=True)
class CalibrationSegment:
    """A stretch of one recording. Several segments may share a recording, which is an opaque id.

    `takes` are the ticks at which a person says that the expression starts and ends. With None,
    they are found in the frames. `mirrored` is True if the camera mirrors.
    """

    faces: FaceSource
    expression: str | None
    pattern: Pattern
    recording: str
    takes: Sequence[tuple[int, int]] | None = None
    mirrored: bool = False


class Calibration:
    """Segments of usable faces. Frames are numbered through the segments, in order."""

    def __init__(self, segments: Sequence[CalibrationSegment]) -> None:
        self.segments = tuple(segments)
        lengths = [len(segment.faces) for segment in self.segments]
        if not sum(lengths):
            raise InputError("There is no usable face to learn from. Add a recording.")
        self._starts = np.cumsum([0, *lengths])
        self.segment_of: IntArray = np.repeat(np.arange(len(lengths)), lengths)
        self.ticks: IntArray = np.concatenate([segment.faces.ticks for segment in self.segments])
        _, recordings = np.unique([s.recording for s in self.segments], return_inverse=True)
        self.recording_of: IntArray = recordings[self.segment_of]

    def __len__(self) -> int:
        return len(self.segment_of)

    def spans(self) -> Iterator[tuple[CalibrationSegment, IntArray]]:
        """Yield each segment that has frames, with the numbers of its frames."""
        for segment, start in zip(self.segments, self._starts, strict=False):
            if len(segment.faces):
                yield segment, start + np.arange(len(segment.faces))

    def keeping(self, kept: BoolArray) -> "Calibration":
        """Return a calibration of only the `kept` frames, as if no others had been recorded."""
        return Calibration(
            [
                replace(segment, faces=_Selection(segment.faces, np.flatnonzero(kept[frames])))
                for segment, frames in self.spans()
                if kept[frames].any()
            ]
        )

    def faces(self, frames: IntArray) -> Faces:
        """Return a copy of the faces at `frames`, which is ascending and not empty."""
        owners = self.segment_of[frames]
        return Faces.concatenate(
            [
                self.segments[number].faces.take(frames[owners == number] - self._starts[number])
                for number in np.unique(owners)
            ]
        )
