"""A reading's aligned faces on disk, in batches named after their first tick."""

from collections.abc import Collection, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Self

import numpy as np

from engine import archive
from engine.errors import InputError
from engine.face.faces import Faces
from engine.types import IntArray
from webapp import storage

_FOR_MODELS = [field.name for field in fields(Faces) if field.name != "portraits"]


def save_batch(folder: Path, faces: Faces) -> None:
    storage.write(folder / f"{faces.ticks[0]:08d}.npz", archive.pack(faces.to_arrays()))


def batches(folder: Path, start: int = 0, end: int | None = None) -> Iterator[Faces]:
    """The faces from tick `start` up to `end`, a batch at a time, none of them empty.

    They come without their portraits, which are for people to look at.
    """
    last = np.inf if end is None else end - 1
    with _still_there():
        for path in _paths(folder, start, last):
            faces = _load(path)
            wanted = (faces.ticks >= start) & (faces.ticks <= last)
            if wanted.any():
                yield faces if wanted.all() else faces.take(wanted)


@dataclass(frozen=True)
class StoredFaces:
    """Some faces of a reading, which are loaded each time that they are taken."""

    folder: Path
    ticks: IntArray

    @classmethod
    def usable(cls, folder: Path, start: int, end: int | None) -> Self:
        """Those from tick `start` up to `end` that are fit for training."""
        last = np.inf if end is None else end - 1
        with _still_there():
            stored = [archive.unpack(p, "ticks", "usable") for p in _paths(folder, start, last)]
        ticks = np.concatenate([np.empty(0, np.int32), *(s["ticks"][s["usable"]] for s in stored)])
        return cls(folder, ticks[(ticks >= start) & (ticks <= last)])

    def __len__(self) -> int:
        return len(self.ticks)

    def take(self, index: IntArray) -> Faces:
        with _still_there():
            found = map(_load, _paths_holding(self.folder, wanted := self.ticks[index]))
            return Faces.concatenate([faces.take(np.isin(faces.ticks, wanted)) for faces in found])


def portraits(folder: Path, ticks: Collection[int]) -> dict[int, bytes]:
    """The JPEGs of those ticks that have a face."""
    found = {}
    with _still_there():
        for path in _paths_holding(folder, np.array(list(ticks))):
            arrays = archive.unpack(path, "ticks", "portraits")
            for index in np.flatnonzero(np.isin(arrays["ticks"], list(ticks))):
                found[int(arrays["ticks"][index])] = bytes(arrays["portraits"][index])
    return found


def portrait(folder: Path, tick: int) -> bytes | None:
    return portraits(folder, [tick]).get(tick)


@contextmanager
def _still_there() -> Iterator[None]:
    try:
        yield
    except FileNotFoundError as error:
        raise InputError("A recording was removed or read again in the meantime.") from error


def _load(path: Path) -> Faces:
    arrays = archive.unpack(path, *_FOR_MODELS)
    return Faces(**arrays, portraits=np.zeros(len(arrays["ticks"]), "S1"))


def _paths_holding(folder: Path, ticks: IntArray) -> list[Path]:
    paths = _paths(folder, ticks.min(), ticks.max())
    numbers = np.searchsorted([int(path.stem) for path in paths], ticks, side="right") - 1
    return [paths[number] for number in np.unique(numbers) if number >= 0]


def _paths(folder: Path, first: int, last: float) -> list[Path]:
    paths = sorted(path for path in folder.iterdir() if path.suffix == ".npz")
    begun = sum(int(path.stem) <= first for path in paths)
    return [path for path in paths[max(begun - 1, 0) :] if int(path.stem) <= last]
