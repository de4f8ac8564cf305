"""Named arrays as `.npz` bytes. No pickles, so stored work outlives any library upgrade."""

import io
from pathlib import Path

import numpy as np

from engine.errors import InputError
from engine.types import Arrays

FORMAT = 1


def pack(arrays: Arrays) -> bytes:
    """Return the arrays as the bytes of an `.npz` file, marked with the format's number."""
    buffer = io.BytesIO()
    np.savez(buffer, allow_pickle=False, format=np.array(FORMAT), **arrays)
    return buffer.getvalue()


def unpack(source: bytes | Path, *names: str) -> Arrays:
    """Load the named arrays and parts from an archive, or all of them if none is named.

    Names that the archive lacks are ignored.
    """
    file = io.BytesIO(source) if isinstance(source, bytes) else source
    with np.load(file, allow_pickle=False) as archive:
        if archive["format"] > FORMAT:
            raise InputError("This was stored by a newer FEMap Lab. Upgrade to open it.")
        wanted = (n for n in archive.files if not names or {n, n.partition(".")[0]} & {*names})
        return {name: archive[name] for name in wanted if name != "format"}


def nest(prefix: str, arrays: Arrays) -> Arrays:
    """Rename one part's arrays so that several parts can share an archive."""
    return {f"{prefix}.{name}": array for name, array in arrays.items()}


def part(prefix: str, arrays: Arrays) -> Arrays:
    """Return the arrays that `nest` put under `prefix`."""
    start = f"{prefix}."
    return {name.removeprefix(start): a for name, a in arrays.items() if name.startswith(start)}
