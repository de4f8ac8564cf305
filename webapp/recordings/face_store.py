"""A reading's aligned faces on disk, in batches named after their first tick.

The database says which files a reading has, and their checksums. Whoever meets a file that is
missing or changed gets `DamagedFaces`, upon which a job or a page has it read again.
"""

from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, fields
from functools import lru_cache
from pathlib import Path
from typing import Self
from zipfile import BadZipFile

import numpy as np
from sqlalchemy import select

from engine import archive
from engine.errors import InputError
from engine.face.faces import Faces
from engine.types import Arrays, IntArray
from webapp import storage
from webapp.database import db
from webapp.jobs.run import Mendable
from webapp.recordings.models import Recording, candidate_name

_FOR_MODELS = [field.name for field in fields(Faces) if field.name != "portraits"]


class DamagedFaces(Mendable):
    """Its `part` is the reading's id."""

    def __init__(self, folder: Path) -> None:
        super().__init__("A file of stored faces is missing or damaged.", _reading_in(folder))


def batch_name(faces: Faces) -> str:
    return f"{faces.ticks[0]:08d}.npz"


def save_batch(folder: Path, faces: Faces) -> None:
    storage.write(folder / batch_name(faces), archive.pack(faces.to_arrays()))


def damaged_files(recording: Recording) -> list[str]:
    """The names of those that are missing or changed."""
    folder, checksums = recording.faces_folder, recording.face_files
    return [name for name in checksums if not storage.is_intact(folder / name, checksums[name])]


def recording_with(reading: str) -> Recording:
    recording = db.session.scalar(select(Recording).filter_by(reading=reading))
    if recording is None:
        raise InputError("A recording was removed or read again in the meantime.")
    return recording


@dataclass(frozen=True)
class _Files:
    """One reading's files. Once made, it needs no database, so any thread may use it."""

    folder: Path
    checksums: Mapping[str, str]

    @classmethod
    def of(cls, folder: Path) -> Self:
        is_computing = not db.session().in_transaction()
        checksums = recording_with(_reading_in(folder)).face_files
        if is_computing:
            db.session.commit()  # no transaction spans a computation
        return cls(folder, checksums)

    def between(self, first: int, last: float) -> list[str]:
        names = sorted(name for name in self.checksums if name.endswith(".npz"))
        begun = sum(_first_tick(name) <= first for name in names)
        return [name for name in names[max(begun - 1, 0) :] if _first_tick(name) <= last]

    def holding(self, ticks: IntArray) -> list[str]:
        names = self.between(ticks.min(), ticks.max())
        numbers = np.searchsorted(list(map(_first_tick, names)), ticks, side="right") - 1
        return [names[number] for number in np.unique(numbers) if number >= 0]

    @contextmanager
    def checked(self, name: str) -> Iterator[Path]:
        path = self.folder / name
        try:
            state = path.stat()
            version = state.st_ino, state.st_size, state.st_mtime_ns, state.st_ctime_ns
            if _checksum(path, version) != self.checksums[name]:
                raise DamagedFaces(self.folder)
            yield path
        except (FileNotFoundError, BadZipFile, EOFError) as error:
            raise DamagedFaces(self.folder) from error

    def arrays(self, name: str, *wanted: str) -> Arrays:
        with self.checked(name) as path:
            return archive.unpack(path, *wanted)

    def faces(self, name: str) -> Faces:
        arrays = self.arrays(name, *_FOR_MODELS)
        return Faces(**arrays, portraits=np.zeros(len(arrays["ticks"]), "S1"))


def batches(folder: Path, start: int = 0, end: int | None = None) -> Iterator[Faces]:
    """The faces from tick `start` up to `end`, a batch at a time, none of them empty.

    They come without their portraits, which are for people to look at.
    """
    files, last = _Files.of(folder), np.inf if end is None else end - 1
    for faces in map(files.faces, files.between(start, last)):
        wanted = (faces.ticks >= start) & (faces.ticks <= last)
        if wanted.any():
            yield faces if wanted.all() else faces.take(wanted)


@dataclass(frozen=True)
class StoredFaces:
    """Some faces of a reading, which are loaded each time that they are taken."""

    files: _Files
    ticks: IntArray

    @classmethod
    def usable(cls, folder: Path, start: int, end: int | None) -> Self:
        """Those from tick `start` up to `end` that are fit for training."""
        files, last = _Files.of(folder), np.inf if end is None else end - 1
        stored = [files.arrays(name, "ticks", "usable") for name in files.between(start, last)]
        ticks = np.concatenate([np.empty(0, np.int32), *(s["ticks"][s["usable"]] for s in stored)])
        return cls(files, ticks[(ticks >= start) & (ticks <= last)])

    def __len__(self) -> int:
        return len(self.ticks)

    def take(self, index: IntArray) -> Faces:
        found = map(self.files.faces, self.files.holding(wanted := self.ticks[index]))
        return Faces.concatenate([faces.take(np.isin(faces.ticks, wanted)) for faces in found])


def portraits(folder: Path, ticks: Collection[int]) -> dict[int, bytes]:
    """The JPEGs of those ticks that have a face."""
    files, found = _Files.of(folder), {}
    for name in files.holding(np.array(list(ticks))):
        arrays = files.arrays(name, "ticks", "portraits")
        for index in np.flatnonzero(np.isin(arrays["ticks"], list(ticks))):
            found[int(arrays["ticks"][index])] = bytes(arrays["portraits"][index])
    return found


def portrait(folder: Path, tick: int) -> bytes | None:
    return portraits(folder, [tick]).get(tick)


def candidate_portrait(folder: Path, number: int) -> bytes | None:
    """The JPEG of one of several people in a recording."""
    files, name = _Files.of(folder), candidate_name(number)
    if name not in files.checksums:
        return None
    with files.checked(name) as path:
        return path.read_bytes()


def _reading_in(folder: Path) -> str:
    return folder.name.removeprefix("faces-")


def _first_tick(name: str) -> int:
    return int(name.removesuffix(".npz"))


@lru_cache(maxsize=4096)
def _checksum(path: Path, version: object) -> str:
    """Once for each version of a file, since a page asks for many faces of the same batch."""
    return storage.checksum_of(path)
