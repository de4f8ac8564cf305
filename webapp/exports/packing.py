"""Files as a zip stream or in a folder."""

import io
import zipfile
from collections.abc import Iterable, Iterator
from contextlib import ExitStack
from pathlib import Path
from typing import Any

from engine.errors import InputError
from engine.types import Progress
from femap.files import PARTIAL, writing
from webapp import storage

STAGING = f"femap-export{PARTIAL}"

File = tuple[str, Iterable[bytes]]
"""A relative path, and its content in pieces that are made only when they are asked for."""


class _Pipe(io.RawIOBase):
    def __init__(self) -> None:
        self._held = bytearray()

    def write(self, data: Any) -> int:
        self._held += data
        return len(data)

    def drain(self) -> bytes:
        held, self._held = self._held, bytearray()
        return bytes(held)


def zipped(files: Iterable[File]) -> Iterator[bytes]:
    """The zip's directory comes last and only after success, so a cut stream cannot be opened."""
    pipe = _Pipe()
    with zipfile.ZipFile(pipe, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        for name, pieces in files:
            with archive.open(name, "w", force_zip64=True) as member:
                for piece in pieces:
                    member.write(piece)
                    yield pipe.drain()
    yield pipe.drain()


def write_folder(folder: Path, files: Iterable[File], progress: Progress) -> None:
    """Never over an earlier export, which may hold someone's edits, or a subject since erased.

    The files get their names only once all are written, since half an export could pass for a
    whole one. What a killed attempt leaves is removed by the next.
    """
    listed = list(files)
    tops = dict.fromkeys(Path(name).parts[0] for name, _ in listed)
    if any((folder / top).exists() for top in tops):
        raise InputError(f"{folder} holds an export already. Choose a new folder.")
    is_new = not folder.exists()
    staging = folder.parent / f"{folder.name}.{STAGING}" if is_new else folder / STAGING
    storage.remove(staging)
    with ExitStack() as undo:
        undo.callback(storage.remove, staging)
        for done, (name, pieces) in enumerate(listed):
            progress(done / len(listed))
            (staging / name).parent.mkdir(parents=True, exist_ok=True)
            with writing(staging / name) as temporary, temporary.open("wb") as output:
                output.writelines(pieces)
        if is_new:
            staging.rename(folder)
        else:
            for top in tops:
                undo.callback(storage.remove, (staging / top).rename(folder / top))
            staging.rmdir()
        undo.pop_all()
