"""A reading's aligned faces on disk, in batches named after their first tick."""

import hashlib
import os
import threading
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import lru_cache
from pathlib import Path
from tempfile import TemporaryFile, gettempdir
from zipfile import BadZipFile

import numpy as np

from engine import archive
from engine.errors import InputError
from engine.face.faces import Faces
from engine.types import Arrays, IntArray, Progress, ignore_progress
from femap import files
from femap.face_batch import FaceBatch


class DamagedFaces(InputError):
    """A file of stored faces is missing or damaged. The original recording can be read again."""

    def __init__(self, folder: Path) -> None:
        super().__init__("A file of stored faces is missing or damaged.")
        self.folder = folder


@dataclass(frozen=True)
class FaceStore:
    """A folder of stored faces, with each file's checksum by name. Unlisted files are ignored."""

    folder: Path
    checksums: dict[str, str] = field(default_factory=dict)

    def add(self, faces: Faces) -> None:
        """Store a batch of faces as they were read. They load as their `aligned` gives them."""
        self._write(f"{faces.ticks[0]:08d}.npz", archive.pack(FaceBatch.of(faces).arrays))

    def add_people(self, portraits: list[bytes]) -> None:
        for number, portrait in enumerate(portraits):
            self._write(f"candidate-{number}.jpg", portrait)

    def batch_names(self) -> list[str]:
        return sorted(name for name in self.checksums if name.endswith(".npz"))

    def damaged_files(self) -> list[str]:
        return [
            name
            for name, sha in self.checksums.items()
            if not files.is_intact(self.folder / name, sha)
        ]

    def batches(
        self, start: int = 0, end: int | None = None, progress: Progress = ignore_progress
    ) -> Iterator[Faces]:
        """Yield the faces from tick `start` up to `end`, without portraits. No batch is empty."""
        last = np.inf if end is None else end - 1
        names = self._between(start, last)
        for done, name in enumerate(names):
            progress(done / len(names))
            batch = FaceBatch(self._arrays(name))
            if len(places := np.flatnonzero((batch.ticks >= start) & (batch.ticks <= last))):
                yield batch.faces(places)

    def usable(self, start: int, end: int | None) -> "StoredFaces":
        """Return the faces from tick `start` up to `end` that are fit for training."""
        last = np.inf if end is None else end - 1
        stored = [self._arrays(name, "ticks", "usable") for name in self._between(start, last)]
        ticks = np.concatenate([np.empty(0, np.int32), *(s["ticks"][s["usable"]] for s in stored)])
        return StoredFaces(self, ticks[(ticks >= start) & (ticks <= last)])

    def at(self, ticks: IntArray) -> Faces:
        return Faces.concatenate([batch.faces(places) for batch, places in self._find(ticks)])

    def portraits(self, ticks: Collection[int]) -> dict[int, bytes]:
        """Return a JPEG for each of these ticks that has a face."""
        found: dict[int, bytes] = {}
        for batch, places in self._find(np.array(list(ticks)), "ticks", "portraits"):
            found |= zip(batch.ticks[places].tolist(), batch.portraits(places), strict=True)
        return found

    def excerpt(self, ticks: IntArray) -> FaceBatch:
        """Return the faces at these ticks as one batch, without compressing their images again."""
        found = list(self._find(ticks))
        if len(found[0][0].ticks) == len(found[0][1]) == len(ticks):
            return found[0][0]
        portraits = [jpeg for batch, places in found for jpeg in batch.portraits(places)]
        faces = Faces.concatenate([batch.faces(places) for batch, places in found])
        jpegs = [jpeg for batch, places in found for jpeg in batch.jpegs(places)]
        return FaceBatch.of(replace(faces, portraits=np.array(portraits)), jpegs)

    def person(self, number: int) -> bytes | None:
        """Return the JPEG of one of several people in the recording, or None if there is none."""
        if (name := f"candidate-{number}.jpg") not in self.checksums:
            return None
        with self._checked(name) as source:
            return source if isinstance(source, bytes) else source.read_bytes()

    def _write(self, name: str, data: bytes) -> None:
        files.write(self.folder / name, data)
        self.checksums[name] = files.checksum_of(self.folder / name)

    def _between(self, first: int, last: float) -> list[str]:
        names = self.batch_names()
        begun = sum(_first_tick(name) <= first for name in names)
        return [name for name in names[max(begun - 1, 0) :] if _first_tick(name) <= last]

    def _find(self, ticks: IntArray, *wanted: str) -> Iterator[tuple[FaceBatch, IntArray]]:
        """Yield each batch that may hold some of these ticks, with their places in it."""
        names = self._between(ticks.min(), ticks.max())
        numbers = np.searchsorted(list(map(_first_tick, names)), ticks, side="right") - 1
        for number in np.unique(numbers[numbers >= 0]):
            batch = FaceBatch(self._arrays(names[number], *wanted))
            yield batch, batch.places_of(ticks)

    @contextmanager
    def _checked(self, name: str) -> Iterator[Path | bytes]:
        path = self.folder / name
        try:
            state = path.stat()
            version = state.st_ino, state.st_size, state.st_mtime_ns, state.st_ctime_ns
            if _checksum(path, version) != self.checksums[name]:
                raise DamagedFaces(self.folder)
            yield path
        except (FileNotFoundError, BadZipFile, EOFError) as error:
            raise DamagedFaces(self.folder) from error

    def _arrays(self, name: str, *wanted: str) -> Arrays:
        with self._checked(name) as source:
            return archive.unpack(source, *wanted)


class ScratchFile:
    """A store of bytes by checksum. Its temporary file has no name, so a kill leaves nothing."""

    def __init__(self) -> None:
        self._file = TemporaryFile()  # noqa: SIM115
        self._spans: dict[str, tuple[int, int]] = {}
        self._lock = threading.Lock()  # the file has one position for all threads

    def add(self, data: bytes) -> str:
        """Keep the data, and return their checksum."""
        checksum = hashlib.sha256(data).hexdigest()
        with self._lock:
            self._spans[checksum] = self._file.seek(0, os.SEEK_END), len(data)
            self._file.write(data)
        return checksum

    def read(self, checksum: str) -> bytes:
        start, size = self._spans[checksum]
        with self._lock:
            self._file.seek(start)
            return self._file.read(size)

    def close(self) -> None:
        self._file.close()


@dataclass(frozen=True, kw_only=True)
class TemporaryFaceStore(FaceStore):
    """A store whose files lie within `scratch`. Stores share one, since there may be thousands."""

    scratch: ScratchFile
    folder: Path = field(default_factory=lambda: Path(gettempdir()))

    def damaged_files(self) -> list[str]:
        return []

    def _write(self, name: str, data: bytes) -> None:
        self.checksums[name] = self.scratch.add(data)

    @contextmanager
    def _checked(self, name: str) -> Iterator[Path | bytes]:
        yield self.scratch.read(self.checksums[name])


@dataclass(frozen=True)
class StoredFaces:
    """Some faces of a store, which are loaded anew on each call of `take`."""

    store: FaceStore
    ticks: IntArray

    def __len__(self) -> int:
        return len(self.ticks)

    def take(self, index: IntArray) -> Faces:
        return self.store.at(self.ticks[index])


def _first_tick(name: str) -> int:
    return int(name.removesuffix(".npz"))


@lru_cache(maxsize=4096)
def _checksum(path: Path, version: object) -> str:
    """Return a file's checksum, cached by `version`, since a page reads one batch many times."""
    return files.checksum_of(path)
