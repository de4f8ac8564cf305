"""The `.femap` file: a zip of `model.json` and `.npy` arrays, with no pickles."""

import io
import json
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np

from engine.errors import InputError
from engine.types import Arrays
from engine.versions import MEASUREMENTS, RECOGNISERS, VERSIONS

FORMAT = 2
MAX_BYTES = 300 * 10**6  # unpacked; a model of the `paper` preset, the larger, has under 40 MB
_DESCRIPTION = "model.json"
_DAMAGE = (
    *(zipfile.BadZipFile, zlib.error, EOFError, OSError, RuntimeError, MemoryError),
    *(LookupError, ValueError, TypeError, AttributeError),
)
_FOREIGN = "It is not a FEMap model. Make one with `Model.save` or `femap save`."
_DAMAGED = "The model file is cut off or damaged. Copy it again, or save the model anew."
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
    """Give the file's JSON and arrays. An error in making sense of them is taken for damage."""
    try:
        with path.open("rb") as file:
            is_ours = _DESCRIPTION.encode() in file.read(64)  # the zip's first member
    except OSError as error:
        raise InputError(f"The file cannot be read: {error.strerror}.") from error
    try:
        with zipfile.ZipFile(path) as archive:
            if _DESCRIPTION not in archive.namelist():
                raise InputError(_FOREIGN)
            if sum(member.file_size for member in archive.infolist()) > MAX_BYTES:
                raise InputError(
                    f"It unpacks to over {MAX_BYTES // 10**6} MB, which no model does."
                )
            contents = json.loads(archive.read(_DESCRIPTION))
            _check_versions(contents)
            arrays = {
                name.removesuffix(".npy"): np.load(
                    io.BytesIO(archive.read(name)), allow_pickle=False
                )
                for name in archive.namelist()
                if name.endswith(".npy")
            }
        if contents["format"] == 1:
            _convert_format_1(contents, arrays)
        yield contents, arrays
    except _DAMAGE as error:
        raise InputError(_DAMAGED if is_ours else _FOREIGN) from error


def _check_versions(contents: dict[str, Any]) -> None:
    if "made_by" not in contents:
        raise InputError(_FOREIGN)
    if contents["format"] > FORMAT:
        raise InputError(_NEWER)
    if any(number > VERSIONS.get(name, 0) for name, number in contents["versions"].items()):
        raise InputError(_NEWER)


def _convert_format_1(contents: dict[str, Any], arrays: Arrays) -> None:
    """It held no calibration, and gave the measures' version only in the name of its rest."""
    contents["calibration"], contents["versions"]["measures"] = None, 1
    if "rest_1" in arrays:
        arrays["rest"] = arrays.pop("rest_1")
