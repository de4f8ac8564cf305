"""The data folder, whose files are private, have generated names and are written atomically."""

import secrets
import shutil
import time
from contextlib import suppress
from pathlib import Path

from filelock import FileLock

from engine.errors import InputError
from femap.files import PARTIAL, write
from webapp.settings import settings

ABANDONED_SECONDS = 24 * 3600
RESERVE = 50 * 10**6
"""Bytes that a new file must leave free, so that the database can still be written."""


def subjects_folder() -> Path:
    return settings().data_dir / "subjects"


def make_folder(path: Path) -> Path:
    # Do not create parents: a job that outlives its subject must fail, not bring the folder back.
    path.mkdir(mode=0o700, exist_ok=True)
    return path


def prepare_data_folder() -> None:
    settings().data_dir.mkdir(mode=0o700, parents=True, exist_ok=True)
    make_folder(subjects_folder())


def sqlite_file(name: str) -> Path:
    """Return the path of an SQLite file, which is created readable by its owner alone.

    SQLite gives its journals the same mode.
    """
    path = settings().data_dir / name
    # Closing any descriptor of an existing database would drop this process's locks on it.
    with suppress(FileExistsError):
        path.touch(mode=0o600, exist_ok=False)
    return path


def lock(name: str) -> FileLock:
    """Return a named lock among all processes that share the data folder."""
    return FileLock(settings().data_dir / f"{name}.lock", mode=0o600)


def remove(path: Path) -> None:
    """Delete a file or a folder, if it is there."""
    # Rename it first, so that a job still writing there cannot add a file during the deletion.
    doomed = path.with_name(path.name.removesuffix(PARTIAL) + PARTIAL)
    with suppress(FileNotFoundError):
        path.rename(doomed)
    if doomed.is_dir():
        while doomed.exists():
            with suppress(FileNotFoundError):  # another process is removing it too
                shutil.rmtree(doomed)
    else:
        doomed.unlink(missing_ok=True)


def free_bytes() -> int:
    return shutil.disk_usage(settings().data_dir).free


def is_abandoned(path: Path) -> bool:
    """Return whether unfinished work has been untouched for so long that nobody will finish it."""
    try:
        return time.time() - path.stat().st_mtime > ABANDONED_SECONDS
    except FileNotFoundError:  # it has just been finished
        return False


def secret_key() -> str:
    """Return this installation's secret key, which is generated on first use."""
    path = settings().data_dir / "secret"
    with lock("secret"):
        if not path.exists():
            write(path, secrets.token_hex(32).encode())
    return path.read_text()


def check_room(size: int) -> None:
    if size + RESERVE > (free := free_bytes()):
        raise InputError(
            f"The disk that holds the data folder is too full for this file: it needs "
            f"{(size + RESERVE) / 10**6:,.0f} MB, and {free / 10**6:,.0f} MB are free."
        )
