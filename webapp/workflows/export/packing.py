"""Files as a zip stream or in a folder."""

import io
import zipfile
from collections.abc import Iterable, Iterator
from contextlib import ExitStack
from pathlib import Path
from typing import Any

from engine.errors import InputError
from engine.types import Progress
from webapp import storage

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
    pipe = _Pipe()
    with zipfile.ZipFile(pipe, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        for name, pieces in files:
            with archive.open(name, "w", force_zip64=True) as member:
                for piece in pieces:
                    member.write(piece)
                    yield pipe.drain()
    yield pipe.drain()


def write_folder(folder: Path, files: Iterable[File], progress: Progress) -> None:
    """Never over an earlier export, which may hold someone's edits, or a subject since erased."""
    listed = list(files)
    tops = {folder / Path(name).parts[0] for name, _ in listed}
    if any(top.exists() for top in tops):
        raise InputError(f"{folder} holds an export already. Choose a new folder.")
    with ExitStack() as undo:  # half an export could pass for a whole one
        for top in tops:
            undo.callback(storage.remove, top)
        for done, (name, pieces) in enumerate(listed):
            progress(done / len(listed))
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            with storage.writing(folder / name) as temporary, temporary.open("wb") as output:
                output.writelines(pieces)
        undo.pop_all()
