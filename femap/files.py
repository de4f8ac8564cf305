"""Users' paths, and writing a file whole or not at all."""

import errno
import hashlib
import os
import secrets
import shutil
import stat
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryFile
from typing import IO

from engine.errors import InputError

PARTIAL = ".partial"
PRIVATE, USUAL = 0o600, 0o666  # a new file's permissions, before the umask


@contextmanager
def writing(target: Path) -> Iterator[Path]:
    """Yield a temporary path, which replaces `target` if the block raises nothing.

    Only its owner can read the new file.
    """
    with _replacing(target, PRIVATE) as temporary:
        yield temporary
        # Set it again, since the block may have moved another file to this path.
        temporary.chmod(PRIVATE)


def write(target: Path, data: bytes) -> None:
    with writing(target) as temporary:
        temporary.write_bytes(data)


def write_output(target: Path, pieces: Iterable[bytes], mode: int = USUAL) -> None:
    """Write to a path that the user chose. An earlier file stays until the new one is whole.

    A path that cannot be written is refused before the first piece is asked for, and with no
    pieces nothing is replaced. Links are followed, and a replaced file's permissions are kept.
    A stream gets each piece as it comes.
    """
    with ExitStack() as stack:
        with naming_os_errors(target):
            opened = target.open("ab") if is_stream(target) else _gathering(target, mode)
            file = stack.enter_context(opened)
        for piece in pieces:
            try:
                file.write(piece)
                file.flush()
            except OSError:
                # Closing fails again, on what is still buffered.
                with naming_os_errors(target), stack:
                    raise
        with naming_os_errors(target):
            stack.close()


def is_stream(path: Path) -> bool:
    """Return whether the path is a pipe, a device or an open descriptor such as /dev/stdout."""
    if not path.exists():
        return False
    # Behind a descriptor there may be a file, which the shell has opened and goes on writing to.
    descriptors = Path("/dev/fd").resolve()
    while path.parent.resolve() != descriptors:
        if not path.is_symlink():
            return not path.is_file()
        path = path.parent / path.readlink()
    return True


def first_bytes(path: Path, count: int) -> bytes:
    """Return the start of the file that `write_output` would replace, or nothing if none."""
    with naming_os_errors(path):
        if is_stream(path) or not path.exists():
            return b""
        with path.open("rb") as file:
            return file.read(count)


@contextmanager
def _gathering(target: Path, mode: int) -> Iterator[IO[bytes]]:
    """Yield a temporary file whose contents replace `target` at the end.

    It has no name, so a process that is killed leaves nothing behind.
    """
    target = Path(os.path.realpath(target))
    # Renaming over a read-only file would succeed, so check first.
    if _status(target) and not os.access(target, os.W_OK):
        raise PermissionError(errno.EACCES, os.strerror(errno.EACCES))
    with TemporaryFile(dir=target.parent) as gathered:
        yield gathered
        if not gathered.tell():
            return
        gathered.seek(0)
        earlier = _status(target)
        with _replacing(target, PRIVATE if earlier else mode) as temporary:
            with temporary.open("wb") as file:
                shutil.copyfileobj(gathered, file)
            if earlier:
                _copy_access(earlier, temporary)


def _status(path: Path) -> os.stat_result | None:
    try:
        return path.stat()
    except FileNotFoundError:
        return None


def _copy_access(earlier: os.stat_result, path: Path) -> None:
    """Give the file an earlier one's group, owner and permissions, as far as that is allowed."""
    if hasattr(os, "chown"):
        with suppress(OSError):
            os.chown(path, -1, earlier.st_gid)
            os.chown(path, earlier.st_uid, -1)  # only root may
    with suppress(OSError):  # not every file system has permissions
        path.chmod(stat.S_IMODE(earlier.st_mode))


@contextmanager
def _replacing(target: Path, mode: int) -> Iterator[Path]:
    temporary = target.parent / f"tmp{secrets.token_hex(6)}{PARTIAL}"
    temporary.touch(mode, exist_ok=False)
    try:
        yield temporary
        with temporary.open("r+b") as file:
            os.fsync(file.fileno())
        temporary.replace(target)
    finally:
        temporary.unlink(missing_ok=True)


@contextmanager
def naming_os_errors(target: Path) -> Iterator[None]:
    """Turn an `OSError` into an `InputError` that names `target`, not a temporary file."""
    try:
        yield
    except BrokenPipeError:  # the program that reads the pipe has closed it
        raise
    except OSError as error:
        raise InputError(f"{target} cannot be written: {error.strerror}.") from None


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
    """Put the file's path in front of the message of any `InputError`."""
    try:
        yield
    except InputError as error:
        raise InputError(f"{path}: {error}") from None


def as_path(value: object) -> Path:
    if not isinstance(value, str | os.PathLike):
        raise InputError(f"Expected the path of a file, but got {type(value).__name__}.")
    return Path(value).expanduser()
