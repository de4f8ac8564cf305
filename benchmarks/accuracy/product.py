"""The library's pipeline, as the benchmark uses it. Each video's faces are read once."""

import tempfile
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple
from unittest.mock import patch

import numpy as np
from numpy.typing import NDArray

from engine.episodes import Episode
from engine.face.faces import Faces
from engine.model import baseline_labels
from engine.predictions import METHODS
from engine.presets import PRESETS
from engine.types import ignore_progress
from femap.analysis import LABEL, PER_FACE, Analysis
from femap.calibration import StoredSegment, load_calibration, stored_portraits
from femap.face_models import face_weights
from femap.face_store import FaceStore
from femap.files import checksum_of
from femap.labels import CalibrationLabel
from femap.reading import Reading, known_from, read_faces
from femap.training import FoundCategories
from learning.prior import unseen_by

NO_FACE = "no face"
"""The label given to a recording in which no face was found, so that it scores as wrong."""

_folder = tempfile.TemporaryDirectory(prefix="femap-")
_read: dict[str, dict[Path, tuple[FaceStore, Reading]]] = defaultdict(dict)  # by person


class Lesson(NamedTuple):
    """A file for calibration, from tick `start`, up to `end` if there is one."""

    file: Path
    expression: str
    pattern: str
    end: int | None = None
    start: int = 0


@dataclass(frozen=True)
class Result:
    """A recording's analysis, and the label that each method and baseline gave each face."""

    analysis: Analysis
    said: dict[str, NDArray[np.str_]]

    def counted(self) -> NDArray[np.object_]:
        """Return each tick's FEMap label if its status is ok, and otherwise an empty text."""
        analysis = self.analysis
        labels = analysis.by_tick(PER_FACE[LABEL](analysis, "femap"), "", object)
        return np.where(analysis.status == "ok", labels, "")

    def episodes(self, method: str = "femap") -> list[Episode]:
        return self.analysis.episodes(method)


class Attempt:
    """A person's new model, from these lessons alone and with every suggestion accepted.

    Its prior was learnt without them.
    """

    def __init__(self, person: str, lessons: Sequence[Lesson], preset: str, seed: int) -> None:
        self._person, self._read = person, _read[person]
        stores = {lesson: self._faces(lesson.file) for lesson in lessons}
        segments = []
        for lesson in sorted(lessons, key=lambda lesson: lesson.file.name):
            shows = CalibrationLabel.parse(lesson.expression, lesson.pattern)
            said = (shows.expression, shows.treated_as, lesson.start, lesson.end)
            if self._read[lesson.file][1].quality.usable:
                segments.append(StoredSegment(stores[lesson], checksum_of(lesson.file), *said))
        calibration = load_calibration(segments)
        portraits = stored_portraits(calibration, segments)
        with prior_without(person):
            found = FoundCategories(calibration, portraits, PRESETS[preset], seed)
            self.model = found.train(found.suggestions)

    def read(self, file: Path, start: int = 0) -> Result:
        """Analyse a file from tick `start`, so that smoothing cannot reach into calibration."""
        batches, labels = list(self._faces(file).batches(start)), self.model.labels
        with prior_without(self._person):
            predictions = self.model.predict(batches)
        analysis = self.model.analysis(predictions, range(self._read[file][1].ticks))
        if not batches:
            return Result(analysis, defaultdict(lambda: np.array([NO_FACE])))
        codes = {method: predictions.labels(method) for method in METHODS}
        codes |= baseline_labels(self.model.recognisers, Faces.concatenate(batches))
        return Result(analysis, {name: np.array(labels)[c] for name, c in codes.items()})

    def _faces(self, file: Path) -> FaceStore:
        if file not in self._read:
            store = FaceStore(Path(tempfile.mkdtemp(dir=_folder.name)))
            known = known_from(reading for _, reading in self._read.values())
            reading = read_faces(
                file, face_weights(), store.add, ignore_progress, known=known, portraits=True
            )
            self._read[file] = store, reading
        return self._read[file][0]


@contextmanager
def prior_without(person: str) -> Iterator[None]:
    """Use, within this context, a prior that was learnt without this person."""
    prior = unseen_by(person)
    with (
        patch("engine.features.pca.default_prior", lambda: prior),
        patch("engine.features.space.default_prior", lambda: prior),
    ):
        yield
