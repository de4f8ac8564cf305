"""Writing an export's files as a zip stream or into a folder."""

import io
import os
import shutil
import zipfile
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryFile
from typing import TYPE_CHECKING, Any

from filelock import Timeout

from engine.errors import InputError
from femap.files import PARTIAL, write, writing
from webapp import storage
from webapp.settings import settings

if TYPE_CHECKING:  # it loads NumPy, and every command imports this module
    from engine.types import Progress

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
    """Yield a zip of the files, in pieces.

    Its directory is sent last and only after success, so a truncated stream cannot be opened.
    """
    pipe = _Pipe()
    with zipfile.ZipFile(pipe, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        for name, pieces in files:
            with archive.open(name, "w", force_zip64=True) as member:
                for piece in pieces:
                    member.write(piece)
                    yield pipe.drain()
    yield pipe.drain()


def write_folder(folder: Path, files: Iterable[File], progress: "Progress") -> None:
    """Write the files into a folder, which must not hold an earlier export.

    An earlier export may hold someone's edits, or a subject who has since been erased. The files
    are first gathered in one anonymous temporary file, so that a killed process leaves nothing
    behind. They get their names only once all are written, since half an export could pass for a
    whole one.
    """
    listed = list(files)
    tops = dict.fromkeys(Path(name).parts[0] for name, _ in listed)
    if any((folder / top).exists() for top in tops):
        raise InputError(f"{folder} holds an export already. Choose a new folder.")
    is_new, staging = not folder.exists(), _staging_for(folder)
    storage.remove(staging)
    nearest = next(parent for parent in staging.absolute().parents if parent.exists())
    with TemporaryFile(dir=nearest) as gathered, ExitStack() as undo:
        starts = []
        for done, (name, pieces) in enumerate(listed):
            progress(done / len(listed))
            starts.append((staging / name, gathered.tell()))
            gathered.writelines(pieces)
        undo.callback(storage.remove, staging)
        # Copy from the end, so that each file's space can be freed by truncating.
        for path, start in reversed(starts):
            path.parent.mkdir(parents=True, exist_ok=True)
            gathered.seek(start)
            with writing(path) as temporary, temporary.open("wb") as output:
                shutil.copyfileobj(gathered, output)
            gathered.truncate(start)
        if is_new:
            staging.rename(folder)
        else:
            for top in tops:
                undo.callback(storage.remove, (staging / top).rename(folder / top))
            staging.rmdir()
        undo.pop_all()


@contextmanager
def exporting_to(folder: Path) -> Iterator[None]:
    """Lock out other exports, and record the staging folder so it can be removed after a kill."""
    with storage.lock("export"):
        _clear_noted()
        write(_note(), os.fsencode(_staging_for(folder).absolute()))
        try:
            yield
        finally:
            _clear_noted()


def tidy_up_export() -> None:
    """Remove the partial folder of an export that was killed. One under way is left alone."""
    if _note().exists():
        with suppress(Timeout), storage.lock("export").acquire(blocking=False):
            _clear_noted()


def _clear_noted() -> None:
    with suppress(OSError):  # there is no note, or it stays for another try
        storage.remove(Path(os.fsdecode(_note().read_bytes())))
        _note().unlink()


def _note() -> Path:
    return settings().data_dir / "export.unfinished"


def _staging_for(folder: Path) -> Path:
    return folder / STAGING if folder.exists() else folder.parent / f"{folder.name}.{STAGING}"
