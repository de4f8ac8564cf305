"""Read-outs that were learnt without the person whom they read."""

from contextlib import AbstractContextManager
from functools import cache
from pathlib import Path
from unittest.mock import patch

import pandas as pd

from engine.face.faces import FacesInFrame
from engine.measures.action_units import ReadOut
from engine.video.ticks import RATE
from femap.measures import Measurements, measure_values
from learning import likeness
from learning.data import data_folder, faces_of
from learning.folds import fold_of, without_fold


def unseen_by(file: Path) -> ReadOut:
    """Return a read-out that was learnt without the person in a file."""
    folder = file.parent.name
    person = {"everyone": file.name, "tilted": file.name[:3]}.get(folder, folder)
    return without_fold(fold_of(person))


def measurements_of(faces: FacesInFrame, read_out: ReadOut) -> Measurements:
    return Measurements.of(faces, faces.ticks / RATE, faces.ticks, read_out)


@cache
def table_of(file: Path, fold: int | None = None) -> pd.DataFrame:
    """Return a file's measures by tick, with no rest given, and without blinks or speech."""
    read_out = unseen_by(file) if fold is None else without_fold(fold)
    found = measurements_of(faces_of(file), read_out)
    return pd.DataFrame(measure_values(found, read_out=read_out), index=found.ticks)


def stills(files: list[Path]) -> pd.DataFrame:
    """Return a row for each still, which is empty where no face was found."""
    return pd.concat([table_of(file).reindex([0]) for file in files], ignore_index=True)


def likeness_without(*names: str) -> AbstractContextManager[object]:
    """Return a context in which faces are compared by a likeness learnt without some people."""
    model = likeness.learn(data_folder(), frozenset(names))
    return patch("engine.face.likeness.default_model", lambda: model)


def halves(people: list[str]) -> list[list[str]]:
    return [people[::2], people[1::2]]
