"""A reading's aligned faces on disk, in batches named after their first tick."""

from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import lru_cache
from itertools import pairwise
from pathlib import Path
from zipfile import BadZipFile

import numpy as np

from engine import archive
from engine.errors import InputError
from engine.face import compression
from engine.face.faces import Faces
from engine.types import Arrays, BoolArray, IntArray, Progress, ignore_progress
from femap import files

_PLAIN = ("ticks", "frame_points", "pose", "widths", "usable")


class DamagedFaces(InputError):
    """They can be read again from the original."""

    def __init__(self, folder: Path) -> None:
        super().__init__("A file of stored faces is missing or damaged.")
        self.folder = folder


@dataclass(frozen=True)
class FaceStore:
    """A folder, and the checksum of each of its files by name. No other file is believed."""

    folder: Path
    checksums: dict[str, str] = field(default_factory=dict)

    def add(self, faces: Faces) -> None:
        """Pass the faces as they were read. They come back as their `aligned` gives them."""
        arrays = {name: getattr(faces, name) for name in _PLAIN} | {
            "point_steps": compression.pack_points(faces.points),
            **archive.nest("images", _joined(compression.pack_images(faces.images))),
            **archive.nest("portraits", _joined(compression.pack_portraits(faces.portraits))),
        }
        self._write(f"{faces.ticks[0]:08d}.npz", archive.pack(arrays))

    def add_candidates(self, portraits: list[bytes]) -> None:
        """Only several people need telling apart."""
        for number, portrait in enumerate(portraits if portraits[1:] else []):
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
        """The faces from tick `start` up to `end`, without portraits. No batch is empty."""
        last = np.inf if end is None else end - 1
        names = self._between(start, last)
        for done, name in enumerate(names):
            progress(done / len(names))
            if faces := self._faces(name, lambda ticks: (ticks >= start) & (ticks <= last)):
                yield faces

    def usable(self, start: int, end: int | None) -> "StoredFaces":
        """Those from tick `start` up to `end` that are fit for training."""
        last = np.inf if end is None else end - 1
        stored = [self._arrays(name, "ticks", "usable") for name in self._between(start, last)]
        ticks = np.concatenate([np.empty(0, np.int32), *(s["ticks"][s["usable"]] for s in stored)])
        return StoredFaces(self, ticks[(ticks >= start) & (ticks <= last)])

    def at(self, ticks: IntArray) -> Faces:
        names = self._holding(ticks)
        return Faces.concatenate([self._faces(n, lambda own: np.isin(own, ticks)) for n in names])

    def portraits(self, ticks: Collection[int]) -> dict[int, bytes]:
        """The JPEGs of those ticks that have a face."""
        found: dict[int, bytes] = {}
        for name in self._holding(np.array(list(ticks))):
            arrays = self._arrays(name, "ticks", "portraits")
            places = np.flatnonzero(np.isin(arrays["ticks"], list(ticks)))
            if "portraits" in arrays:  # stored by 0.1.0
                jpegs = list(map(bytes, arrays["portraits"][places]))
            else:
                packets = _split(archive.part("portraits", arrays))
                jpegs = compression.unpack_portraits(packets, places)
            found |= zip(arrays["ticks"][places].tolist(), jpegs, strict=True)
        return found

    def candidate(self, number: int) -> bytes | None:
        """The JPEG of one of several people in the recording."""
        if (name := f"candidate-{number}.jpg") not in self.checksums:
            return None
        with self._checked(name) as path:
            return path.read_bytes()

    def _write(self, name: str, data: bytes) -> None:
        files.write(self.folder / name, data)
        self.checksums[name] = files.checksum_of(self.folder / name)

    def _between(self, first: int, last: float) -> list[str]:
        names = self.batch_names()
        begun = sum(_first_tick(name) <= first for name in names)
        return [name for name in names[max(begun - 1, 0) :] if _first_tick(name) <= last]

    def _holding(self, ticks: IntArray) -> list[str]:
        names = self._between(ticks.min(), ticks.max())
        numbers = np.searchsorted(list(map(_first_tick, names)), ticks, side="right") - 1
        return [names[number] for number in np.unique(numbers) if number >= 0]

    @contextmanager
    def _checked(self, name: str) -> Iterator[Path]:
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
        with self._checked(name) as path:
            return archive.unpack(path, *wanted)

    def _faces(self, name: str, is_wanted: Callable[[IntArray], BoolArray]) -> Faces:
        arrays = self._arrays(name, *_PLAIN, "images", "points", "point_steps")
        places = np.flatnonzero(is_wanted(arrays["ticks"]))
        if "images" in arrays:  # stored by 0.1.0
            jpegs = compression.pack_images(arrays["images"][places])
            points = compression.rounded(arrays["points"][places])
        else:
            every = _split(archive.part("images", arrays))
            jpegs = [every[place] for place in places]
            points = compression.unpack_points(arrays["point_steps"], len(every))[places]
        return Faces(
            **{name: arrays[name][places] for name in _PLAIN},
            images=compression.unpack_images(jpegs),
            points=points,
            portraits=np.zeros(len(places), "S1"),
        )


@dataclass(frozen=True)
class StoredFaces:
    """Some faces of a store, which are loaded each time that they are taken."""

    store: FaceStore
    ticks: IntArray

    def __len__(self) -> int:
        return len(self.ticks)

    def take(self, index: IntArray) -> Faces:
        return self.store.at(self.ticks[index])


def _joined(pieces: Sequence[bytes]) -> Arrays:
    ends = np.cumsum(list(map(len, pieces)), dtype=np.int32)
    return {"bytes": np.frombuffer(b"".join(pieces), np.uint8), "ends": ends}


def _split(joined: Arrays) -> list[bytes]:
    data, ends = joined["bytes"].tobytes(), joined["ends"].tolist()
    return [data[start:end] for start, end in pairwise([0, *ends])]


def _first_tick(name: str) -> int:
    return int(name.removesuffix(".npz"))


@lru_cache(maxsize=4096)
def _checksum(path: Path, version: object) -> str:
    """Once for each version of a file, since a page asks for many faces of the same batch."""
    return files.checksum_of(path)
