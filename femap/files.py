"""Users' paths, and writing a file whole or not at all."""

import hashlib
import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from engine.errors import InputError

PARTIAL = ".partial"


@contextmanager
def writing(target: Path) -> Iterator[Path]:
    """A temporary path that becomes `target` if the block ends well."""
    descriptor, name = tempfile.mkstemp(dir=target.parent, suffix=PARTIAL)
    os.close(descriptor)
    temporary = Path(name)
    try:
        yield temporary
        # By name, since the block may have moved another file here.
        temporary.chmod(0o600)
        with temporary.open("r+b") as file:
            os.fsync(file.fileno())
        temporary.replace(target)
    finally:
        temporary.unlink(missing_ok=True)


def write(target: Path, data: bytes) -> None:
    with writing(target) as temporary:
        temporary.write_bytes(data)


def checksum_of(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def is_intact(path: Path, checksum: str) -> bool:
    try:
        return checksum_of(path) == checksum
    except FileNotFoundError:
        return False


@contextmanager
def naming(path: Path) -> Iterator[None]:
    """Put the file's name in front of a refusal."""
    try:
        yield
    except InputError as error:
        raise InputError(f"{path}: {error}") from None


def as_path(value: object) -> Path:
    if not isinstance(value, str | os.PathLike):
        raise InputError(f"Expected the path of a file, but got {type(value).__name__}.")
    return Path(value).expanduser()
