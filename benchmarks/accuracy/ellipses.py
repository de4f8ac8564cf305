"""Classifying by the half-heights of eye and lip ellipses, fitted or read from the mesh."""

from collections.abc import Iterator
from functools import cache
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

from benchmarks.accuracy.figures import Measure
from benchmarks.accuracy.tables import lessons_by_subject
from engine.ellipses import CORNERS, EllipsePSO
from engine.face.faces import Faces
from engine.types import FloatArray, ignore_progress
from femap.face_models import face_weights
from femap.reading import read_faces
from learning.truth import PosedTruth, balanced_accuracy

PARTS = ("eye", "upper lip", "lower lip")


def ellipses(data: Path, preset: str, seed: int) -> Iterator[Measure]:
    """Train an SVM on the first visit's true labels, and read the second."""
    for person, lessons in lessons_by_subject(data / "posed").items():
        first_visit = [_measure(lesson.file, seed) for lesson in lessons]
        taught, *training = map(np.concatenate, zip(*first_visit, strict=True))
        labels, fitted, mesh = _measure(data / "posed" / person / "visit2.mp4", seed)
        for name, known, unseen in zip(("fitted", "mesh"), training, (fitted, mesh), strict=True):
            svm = make_pipeline(StandardScaler(), SVC(class_weight="balanced")).fit(known, taught)
            yield f"ellipses, visit 2: {name}", balanced_accuracy(labels, svm.predict(unseen))
        for part, one, other in zip(PARTS, fitted.T, mesh.T, strict=True):
            yield f"ellipses, r with the mesh: {part}", np.corrcoef(one, other)[0, 1]


def mesh_half_heights(points: FloatArray) -> FloatArray:
    """Return half the gap between the lids, and each lip's reach from the corners' line."""
    at = points[..., 0] + 1j * points[..., 1]

    def below(point: int, left: int, right: int) -> FloatArray:
        line = at[:, right] - at[:, left]
        return np.asarray(((at[:, point] - at[:, left]) / line).imag * np.abs(line))

    eye, mouth = CORNERS[:2], CORNERS[2:]
    gap = below(145, *eye) - below(159, *eye)
    return np.column_stack([gap / 2, -below(0, *mouth), below(17, *mouth)])


@cache
def _measure(video: Path, seed: int) -> tuple[NDArray[np.str_], FloatArray, FloatArray]:
    """Return the clear frames' true labels, fitted half-heights and the mesh's half-heights."""
    batches: list[Faces] = []
    read_faces(video, face_weights(), lambda faces: batches.append(faces.aligned), ignore_progress)
    truth, faces = PosedTruth.of(video), Faces.concatenate(batches)
    faces = faces.take(truth.clear[faces.ticks])
    fitted = EllipsePSO(random_state=seed).fit(faces.images, faces.points[:, CORNERS, :2])
    return truth.labels[faces.ticks], fitted.half_heights_, mesh_half_heights(faces.points)
