"""Remembering costly steps by a checksum of all their inputs, across tests and processes.

The first test to need a result computes it with the real code. tests/conftest.py says which tests
may be given it again.
"""

import hashlib
import os
import pickle
import sys
import threading
from contextlib import closing
from dataclasses import replace
from functools import cache, wraps
from pathlib import Path

import numpy as np

from engine.types import ignore_progress
from engine.versions import VERSIONS

FOLDER = "TESTS_REMEMBER_IN"
AFRESH = "TESTS_COMPUTE_AFRESH"
"""Environment variables, so that they reach forked commands."""


def install():
    """Wrap the steps in this process. Compiled templates and password hashes are kept too."""
    from jinja2 import FileSystemBytecodeCache

    from engine.face.reader import FaceReader
    from engine.features.pca import fit_pca
    from femap.drawing.videos import write_video
    from webapp.app import App

    FaceReader.read = _remembered_reading(FaceReader.read)
    _replace(write_video, _remembered_drawing(write_video))
    _replace(fit_pca, _remembered_pca(fit_pca))
    hashlib.scrypt = cache(hashlib.scrypt)
    App.jinja_options = App.jinja_options | {
        "bytecode_cache": FileSystemBytecodeCache(os.environ[FOLDER])
    }


def _replace(function, wrapper):
    """Also where it has been imported by name."""
    for module in list(sys.modules.values()):
        if getattr(module, "__dict__", {}).get(function.__name__) is function:
            setattr(module, function.__name__, wrapper)


def _is_afresh():
    # What helper processes do is under test wherever they are asked for.
    return bool(os.environ.get(AFRESH)) or os.environ.get("FEMAP_PROCESSES") != "1"


def _place(step, *inputs):
    checksum = hashlib.sha256()
    for each in (dict(VERSIONS), *inputs):
        checksum.update(each.tobytes() if isinstance(each, np.ndarray) else repr(each).encode())
    return Path(os.environ[FOLDER], f"{step.__name__}-{checksum.hexdigest()}")


def _store(place, data):
    partial = place.with_suffix(f".{os.getpid()}-{threading.get_ident()}")
    partial.write_bytes(data)
    partial.replace(place)


def _remembered_reading(read):
    from engine.face.spool import Spool

    @wraps(read)
    def remembered(reader, progress=ignore_progress):
        task = reader._task
        if _is_afresh() or not (checksum := _checksum_of(task.path)):
            read(reader, progress)
        elif (place := _place(read, checksum, replace(task, path=task.path.suffix))).exists():
            chunks, found = pickle.loads(place.read_bytes())
            vars(reader).update(found)
            reader._spool = reader.enter_context(closing(Spool(reader._folder)))
            for chunk in chunks:
                reader._spool.add(chunk)
            progress(1.0)
        else:
            read(reader, progress)
            index = reader._spool.index()
            chunks = list(reader._spool.chunks(index.tracks)) if index else []
            found = {name: value for name, value in vars(reader).items() if name[0] != "_"}
            _store(place, pickle.dumps((chunks, found)))

    return remembered


def _checksum_of(path):
    """None if the file is missing, or so large that a test may be about its size."""
    if path.is_file() and path.stat().st_size < 10**7:
        return hashlib.sha256(path.read_bytes()).hexdigest()
    return None


def _remembered_drawing(write):
    @wraps(write)
    def write_video(path, *arguments, **options):
        if not _is_afresh() and (place := _place(write, arguments, options)).exists():
            Path(path).write_bytes(place.read_bytes())
            return
        write(path, *arguments, **options)
        if not _is_afresh():
            _store(place, Path(path).read_bytes())

    return write_video


def _remembered_pca(fit):
    @wraps(fit)
    def fit_pca(calibration, seed, progress=ignore_progress):
        if _is_afresh():
            return fit(calibration, seed, progress)
        faces = calibration.faces(np.arange(len(calibration)))
        frames = faces.images, faces.points, faces.pose, calibration.ticks, calibration.segment_of
        if not (place := _place(fit, seed, *frames)).exists():
            _store(place, pickle.dumps(fit(calibration, seed, progress)))
        return pickle.loads(place.read_bytes())

    return fit_pca
