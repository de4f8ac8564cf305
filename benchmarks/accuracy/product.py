"""The product's own services, as the benchmark uses them. Each video's faces are read once."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from benchmarks.in_process import finish_jobs
from engine.face.faces import Faces
from engine.model import Analyser, baseline_labels
from engine.predictions import METHODS, Predictions
from webapp.analyses.service import analyses_of, request_analysis, trained_model
from webapp.database import db
from webapp.labelling.service import trees_of
from webapp.recordings import face_store
from webapp.recordings.models import Recording, Segment
from webapp.recordings.service import add_recording, recordings_of
from webapp.studies.labels import use_label
from webapp.studies.service import own_study
from webapp.subjects.models import Subject
from webapp.subjects.service import add_subject, find_subject
from webapp.training.fitting import recognisers_of
from webapp.workflows.unattended import request_model

NO_FACE = "no face"
"""All that is said of a recording in which none was found, so that it scores as wrong."""


class Lesson(NamedTuple):
    """A file for calibration, up to tick `end` if there is one."""

    file: Path
    expression: str
    pattern: str
    end: int | None = None


@dataclass(frozen=True)
class Result:
    """A recording's answers, and the label that each method and baseline gave each face."""

    answers: Predictions
    labels: list[str]
    said: dict[str, NDArray[np.str_]]


class Trial:
    """A subject with a new model, from these lessons alone and with every suggestion accepted."""

    def __init__(self, code: str, lessons: Sequence[Lesson], preset: str, seed: int) -> None:
        self.subject = find_subject(code) or add_subject(own_study(None), code)
        _forget(self.subject)
        recordings = [self._stored(lesson.file) for lesson in lessons]
        for recording, (_, expression, pattern, end) in zip(recordings, lessons, strict=True):
            label = use_label(recording.study, expression)
            recording.segments = [Segment(start=0, end=end, expression=label, pattern=pattern)]
            recording.for_analysis = False
        request_model(self.subject, accept=True, preset=preset, seed=seed)
        finish_jobs(self.subject)
        self.model = recognisers_of(trained_model(self.subject))

    def read(self, file: Path, start: int = 0) -> Result:
        """Analyse a file from tick `start`."""
        recording = self._stored(file)
        if not recording.faces:
            labels = self.model.labels
            return Result(
                Predictions.none(len(labels)), labels, defaultdict(lambda: np.array([NO_FACE]))
            )
        faces = Faces.concatenate(list(face_store.batches(recording.faces_folder, start)))
        if start:
            # The app analyses whole recordings, where smoothing would reach back into calibration.
            answers = Analyser(self.model).feed(faces)
        else:
            request_analysis(recording)
            finish_jobs(self.subject)
            answers = analyses_of(self.subject)[recording.id].answers
        codes = {method: answers.labels(method) for method in METHODS}
        codes |= baseline_labels(self.model, faces)
        names = np.array(self.model.labels)
        return Result(answers, self.model.labels, {name: names[c] for name, c in codes.items()})

    def _stored(self, file: Path) -> Recording:
        known = next((r for r in recordings_of(self.subject) if r.name == file.name), None)
        if known and known.reading:
            return known
        recording, _ = add_recording(self.subject, file, file.name, None)
        finish_jobs(self.subject)
        return recording


def _forget(subject: Subject) -> None:
    """Keep only the faces, so that no label carries over from one trial to the next."""
    for tree in trees_of(subject):
        db.session.delete(tree)
    for recording in recordings_of(subject):
        recording.segments, recording.for_analysis = [], False
    db.session.commit()
