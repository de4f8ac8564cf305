"""Everyone's faces, held on disk while a file is read and until its people are known."""

import pickle
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryFile
from typing import NamedTuple

import numpy as np

from engine.face.faces import FacesInFrame
from engine.face.glimpses import Openings
from engine.records import ByTick
from engine.types import BoolArray, FloatArray, IntArray


class Chunk(NamedTuple):
    """Faces in order of time, each with its track, its `cover_odds` and its eyes' next openings."""

    faces: FacesInFrame
    tracks: IntArray
    covers: FloatArray
    between: Sequence[Openings]


@dataclass(frozen=True)
class Index(ByTick):
    """The few values of each face that stay in memory. `places` are shares of the frame's sides."""

    tracks: IntArray
    covers: FloatArray
    usable: BoolArray
    confidence: FloatArray
    places: FloatArray


class Spool:
    """Stores chunks of faces in a temporary file in `folder`.

    The file has no name, so no crash leaves it behind and no other program can open it.
    """

    def __init__(self, folder: Path | None) -> None:
        self._file = TemporaryFile(dir=folder)  # noqa: SIM115
        self._offsets: list[int] = []
        self._indices: list[Index] = []

    def close(self) -> None:
        self._file.close()

    def add(self, chunk: Chunk) -> None:
        faces = chunk.faces
        self._offsets.append(self._file.seek(0, 2))
        pickle.dump(chunk, self._file, pickle.HIGHEST_PROTOCOL)
        places = faces.centres / faces.frame_sizes
        self._indices.append(
            Index(faces.ticks, chunk.tracks, chunk.covers, faces.usable, faces.confidence, places)
        )

    def index(self) -> Index | None:
        return Index.concatenate(self._indices) if self._indices else None

    def chunks(self, tracks: Sequence[int], tick: int | None = None) -> Iterator[Chunk]:
        """Yield the faces of some tracks, or only those at one tick. No chunk is empty."""
        for offset, index in zip(self._offsets, self._indices, strict=True):
            is_wanted = np.isin(index.tracks, tracks) & (tick is None or index.ticks == tick)
            if len(wanted := np.flatnonzero(is_wanted)):
                self._file.seek(offset)
                faces, numbers, covers, between = pickle.load(self._file)
                own = [between[i] for i in wanted]
                yield Chunk(faces.take(wanted), numbers[wanted], covers[wanted], own)
