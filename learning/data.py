"""The recordings with known answers, and the faces in them. They are not part of the project."""

import os
import sys
from collections.abc import Callable
from functools import cache
from pathlib import Path

import numpy as np

from engine.face.faces import FacesInFrame
from engine.face.people import choose_subject
from engine.face.reader import FaceReader
from engine.records import Record
from engine.video.ticks import RATE, Rate
from femap.face_models import face_weights
from femap.interactive import one_thread


def data_folder() -> Path:
    if not (folder := os.environ.get("FEMAP_TEST_DATA")):
        sys.exit("FEMAP_TEST_DATA must name the folder of recordings with known answers.")
    return Path(folder)


def learn_into(file: Path, learn: Callable[[Path], Record], version: str) -> None:
    """Learn arrays from the data folder, and save them at half precision."""
    with one_thread():  # so that sums are added in one order on every machine
        arrays = learn(data_folder()).to_arrays()
    np.savez_compressed(file, allow_pickle=False, **{n: a.astype("f2") for n, a in arrays.items()})
    print(f"Wrote {file}. If it changed, raise the version of the {version}.")


def people_in(folder: Path) -> list[Path]:
    return sorted(path for path in folder.iterdir() if path.is_dir())


@cache
def faces_of(file: Path, rate: Rate = RATE) -> FacesInFrame:
    """Return the faces of the person who is most in view."""
    with FaceReader(file, face_weights(), rate=rate) as reader:
        reader.read()
        batches = reader.batches(choose_subject(reader.people).person_among(reader.people))
        return FacesInFrame.concatenate([FacesInFrame.none(), *batches])
