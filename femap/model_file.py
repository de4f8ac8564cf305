"""The `.femap` file: a zip of `model.json` and `.npy` arrays, with no pickles."""

import io
import json
import math
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.metadata import version
from pathlib import Path
from tokenize import TokenError
from typing import Any

import numpy as np
from numpy.typing import NDArray

from engine.errors import InputError
from engine.types import Arrays
from engine.versions import MEASUREMENTS, RECOGNISERS, VERSIONS
from femap.files import first_bytes

FORMAT = 2
MAX_BYTES = 300 * 10**6  # unpacked; a model of the `paper` preset, the larger, has under 40 MB
SUFFIX = ".femap"
# A calibration of 50,000 stills is described in 5 MB, by 80,000 values.
MAX_JSON_BYTES, MAX_JSON_VALUES = 8 * 10**6, 300_000
# Most of a model is JPEGs and floats, which hardly shrink.
_MAX_INFLATION, _SMALL_BYTES = 20, 30 * 10**6
_DESCRIPTION = "model.json"
_HEAD = 64  # bytes, which hold the name of the zip's first member
_DAMAGE = (
    *(zipfile.BadZipFile, zlib.error, EOFError, OSError, RuntimeError, MemoryError),
    *(LookupError, ValueError, TypeError, AttributeError, ArithmeticError),
    *(SyntaxError, TokenError),  # from an array's header
)
_FOREIGN = "It is not a FEMap model. Make one with `Model.save` or `femap save`."
_DAMAGED = "The model file is cut off or damaged. Copy it again, or save the model anew."
_TOO_LARGE = "It unpacks to far more than any model does."
_NEWER = "The model was saved by a newer FEMap Lab. Upgrade to open it."


def pack(described: dict[str, Any], calibration: dict[str, Any] | None, arrays: Arrays) -> bytes:
    contents = {
        "format": FORMAT,
        "made_by": f"FEMap Lab {version('femap-lab')}",
        "versions": {stage: VERSIONS[stage] for stage in (*RECOGNISERS, *MEASUREMENTS)},
        "model": described,
        "calibration": calibration,
    }
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr(_DESCRIPTION, json.dumps(contents, indent=1))
        for name, array in arrays.items():
            with archive.open(f"{name}.npy", "w") as member:
                np.lib.format.write_array(member, array, allow_pickle=False)
    return buffer.getvalue()


@contextmanager
def unpacked(path: Path) -> Iterator[tuple[dict[str, Any], Arrays]]:
    """Yield the file's JSON and arrays. An error inside the block is reported as a damaged file."""
    try:
        with path.open("rb") as file:
            is_ours = _DESCRIPTION.encode() in file.read(_HEAD)
    except OSError as error:
        raise InputError(f"The file cannot be read: {error.strerror}.") from error
    try:
        with zipfile.ZipFile(path) as archive:
            if _DESCRIPTION not in archive.namelist():
                raise InputError(_FOREIGN)
            _check_sizes(archive, path.stat().st_size)
            contents = _read_description(archive)
            _check_versions(contents)
            arrays = {
                member.filename.removesuffix(".npy"): _read_array(archive, member)
                for member in archive.infolist()
                if member.filename.endswith(".npy")
            }
        if contents["format"] == 1:
            _convert_format_1(contents, arrays)
        yield contents, arrays
    except _DAMAGE as error:
        raise InputError(_DAMAGED if is_ours else _FOREIGN) from error


def check_replaceable(path: Path) -> None:
    """Raise if a model that is saved here would replace a file of another kind."""
    head = first_bytes(path, _HEAD)
    if head and path.suffix.lower() != SUFFIX and _DESCRIPTION.encode() not in head:
        raise InputError(f"{path} is not a model, so it is left as it is. Choose another name.")


def _check_sizes(archive: zipfile.ZipFile, packed: int) -> None:
    members = archive.infolist()
    # With other compression methods, Python puts no limit on how much one read unpacks.
    if {member.compress_type for member in members} - {zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED}:
        raise InputError(_FOREIGN)
    limit = min(MAX_BYTES, max(_SMALL_BYTES, _MAX_INFLATION * packed))
    if sum(member.file_size for member in members) > limit:
        raise InputError(_TOO_LARGE)


def _read_description(archive: zipfile.ZipFile) -> Any:
    # Limit the read, since the size that the zip states may be false.
    with archive.open(_DESCRIPTION) as member:
        text = member.read(MAX_JSON_BYTES + 1)
    # Limit the values too: two bytes of JSON may take a hundred once parsed.
    if len(text) > MAX_JSON_BYTES or sum(map(text.count, b",[{")) > MAX_JSON_VALUES:
        raise InputError(_TOO_LARGE)
    return json.loads(text)


def _read_array(archive: zipfile.ZipFile, member: zipfile.ZipInfo) -> NDArray[Any]:
    """Read an array, if its header fits its size. NumPy would allocate whatever that states."""
    npy = np.lib.format
    with archive.open(member) as file:
        if npy.read_magic(file) != (1, 0):  # later ones allow a header of any length
            raise InputError(_DAMAGED)
        shape, _, dtype = npy.read_array_header_1_0(file)
        is_whole = file.tell() + math.prod(shape) * dtype.itemsize == member.file_size
        # An array of no bytes could still have any number of rows.
        if not is_whole or max(shape, default=0) > max(member.file_size, 10**5):
            raise InputError(_DAMAGED)
        file.seek(0)
        return npy.read_array(file, allow_pickle=False)


def _check_versions(contents: dict[str, Any]) -> None:
    if "made_by" not in contents:
        raise InputError(_FOREIGN)
    if contents["format"] > FORMAT:
        raise InputError(_NEWER)
    if any(number > VERSIONS.get(name, 0) for name, number in contents["versions"].items()):
        raise InputError(_NEWER)


def _convert_format_1(contents: dict[str, Any], arrays: Arrays) -> None:
    """Bring the contents of a format 1 file up to date, in place.

    That format held no calibration, and gave the measures' version only in the name of its rest.
    """
    contents["calibration"], contents["versions"]["measures"] = None, 1
    if "rest_1" in arrays:
        arrays["rest"] = arrays.pop("rest_1")
