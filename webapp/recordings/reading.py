"""Reading the faces out of a stored recording."""

from functools import partial

import numpy as np
from sqlalchemy import select

from engine import archive
from engine.face.reader import FaceReader
from engine.types import FloatArray, IntArray
from webapp import storage
from webapp.database import after_commit, db, new_id
from webapp.jobs.run import Run
from webapp.recordings import face_store
from webapp.recordings.face_models import face_weights
from webapp.recordings.limits import video_limits
from webapp.recordings.models import Recording
from webapp.settings import settings

STRIP_LENGTH = 12


def read_faces(recording: Recording, run: Run) -> None:
    folder, known = recording.folder, _known_appearance(recording)
    run.stage("Starting", 0, 0)
    weights = face_weights(settings(), lambda: run.stage("Downloading the face models", 0, 0))
    reader = FaceReader(recording.original, weights, limits=video_limits(), known=known)

    reading = new_id()
    target = storage.make_folder(folder / f"faces-{reading}")
    run.undo.callback(storage.remove_folder, target)
    found: list[IntArray] = [np.empty(0, int)]
    usable = 0
    for faces in reader.batches(run.stage("Following the face")):
        face_store.save_batch(target, faces)
        found.append(faces.ticks)
        usable += int(faces.usable.sum())

    ticks = np.concatenate(found)
    recording.reading, recording.ticks = reading, reader.ticks
    recording.faces, recording.usable_faces = len(ticks), usable
    recording.missing_seconds = reader.missing_seconds
    recording.strip = _spread(ticks)
    if reader.appearance is not None:
        recording.appearance = archive.pack({"appearance": reader.appearance})
    for earlier in folder.glob("faces-*"):
        if earlier != target:
            after_commit(partial(storage.remove_folder, earlier))


def _known_appearance(recording: Recording) -> FloatArray | None:
    """How the subject looks in their first recording, which tells them from bystanders."""
    stored = db.session.scalar(
        select(Recording.appearance)
        .filter_by(subject_id=recording.subject_id)
        .where(Recording.id != recording.id, Recording.appearance.is_not(None))
        .order_by(Recording.created_at)
        .limit(1)
    )
    return archive.unpack(stored)["appearance"] if stored else None


def _spread(ticks: IntArray) -> list[int]:
    places = np.linspace(0, len(ticks) - 1, min(len(ticks), STRIP_LENGTH)).round().astype(int)
    return ticks[places].tolist()
