"""A reading's aligned faces on disk, in batches named after their first tick."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from engine import archive
from engine.errors import InputError
from engine.face.faces import Faces
from webapp import storage


def save_batch(folder: Path, faces: Faces) -> None:
    storage.write(folder / f"{faces.ticks[0]:08d}.npz", archive.pack(faces.to_arrays()))


def batches(folder: Path, start: int = 0, end: int | None = None) -> Iterator[Faces]:
    """The faces from tick `start` up to `end`, a batch at a time, none of them empty."""
    last = np.inf if end is None else end - 1
    try:
        for path in _paths(folder, start, last):
            faces = Faces.from_arrays(archive.unpack(path))
            wanted = (faces.ticks >= start) & (faces.ticks <= last)
            if wanted.any():
                yield faces if wanted.all() else faces.take(wanted)
    except FileNotFoundError as error:
        raise InputError("A recording was removed or read again in the meantime.") from error


def portrait(folder: Path, tick: int) -> bytes | None:
    for path in _paths(folder, tick, tick):
        arrays = archive.unpack(path, "ticks", "portraits")
        for index in np.flatnonzero(arrays["ticks"] == tick):
            return bytes(arrays["portraits"][index])
    return None


def _paths(folder: Path, first: int, last: float) -> list[Path]:
    paths = sorted(path for path in folder.iterdir() if path.suffix == ".npz")
    begun = sum(int(path.stem) <= first for path in paths)
    return [path for path in paths[max(begun - 1, 0) :] if int(path.stem) <= last]
