"""Reading the faces out of a stored recording."""

from functools import partial

import numpy as np
from sqlalchemy import select

from engine import archive
from engine.errors import InputError
from engine.face.reader import FaceReader
from engine.quality import QualityMeter
from engine.types import FloatArray, IntArray
from webapp import storage
from webapp.database import after_commit, db, new_id
from webapp.jobs.run import Run
from webapp.jobs.service import active_jobs, add_job
from webapp.recordings import face_store
from webapp.recordings.face_models import face_weights
from webapp.recordings.limits import video_limits
from webapp.recordings.models import Recording, candidate_name
from webapp.settings import settings
from webapp.subjects.service import lock_subject

STRIP_LENGTH = 12


def check_original(recording: Recording, run: Run) -> None:
    original, checksum = recording.original, recording.checksum
    run.stage("Starting", 0, 0)
    if not storage.is_intact(original, checksum):
        raise InputError(
            f"The stored original of “{recording.name}” is "
            f"{'damaged' if original.exists() else 'missing'}, so it cannot be read. Import or "
            "upload the same file again, which restores it, or remove the recording."
        )


def open_reader(recording: Recording, choice: int | None, run: Run) -> FaceReader:
    known = known_appearance(recording.subject_id, besides=recording)
    check_original(recording, run)
    weights = face_weights(settings(), lambda: run.stage("Downloading the face models", 0, 0))
    return FaceReader(
        recording.original, weights, limits=video_limits(), known=known, choice=choice
    )


def read_faces(recording: Recording, run: Run) -> None:
    folder, reader = recording.folder, open_reader(recording, recording.choice, run)
    reading = new_id()
    target = storage.make_folder(folder / f"faces-{reading}")
    run.undo.callback(storage.remove, target)
    found: list[IntArray] = [np.empty(0, int)]
    usable, meter = 0, QualityMeter()
    for faces in reader.batches(run.stage("Following the face")):
        face_store.save_batch(target, faces)
        meter.add(faces)
        found.append(faces.ticks)
        usable += int(faces.usable.sum())

    ticks = np.concatenate(found)
    quality = meter.finish(reader.ticks, recording.width, recording.height, reader.faults.unseen)
    if len(reader.candidates) > 1:
        for number, portrait in enumerate(reader.candidates):
            storage.write(target / candidate_name(number), portrait)
    checksums = {path.name: storage.checksum_of(path) for path in target.iterdir()}

    lock_subject(run.subject_id)
    recording.reading, recording.face_files, recording.ticks = reading, checksums, reader.ticks
    recording.faces, recording.usable_faces = len(ticks), usable
    recording.missing_seconds = reader.missing_seconds
    recording.damaged, recording.file_notes = reader.faults.damaged, reader.notes
    if recording.turns != reader.turns:
        recording.turns = reader.turns
        after_commit(partial(storage.remove, recording.preview))
    recording.strip = spread(ticks)
    recording.quality = archive.pack(quality.to_arrays())
    _note_who_was_followed(recording, reader)


def clear_leftovers(recording: Recording) -> None:
    """After the commit, remove earlier readings and whatever a killed attempt has left."""
    for folder in recording.folder.glob("faces-*"):
        if folder != recording.faces_folder:
            after_commit(partial(storage.remove, folder))


def _note_who_was_followed(recording: Recording, reader: FaceReader) -> None:
    recording.candidates, recording.followed = len(reader.candidates), reader.chosen
    recording.unlike_subject = reader.unlike_known
    if reader.appearance is not None:
        recording.appearance = archive.pack({"appearance": reader.appearance})


def follow_another_face(recording: Recording, number: int) -> None:
    lock_subject(recording.subject_id)
    if not 0 <= number < recording.candidates:
        raise InputError("There is no such face in this recording.")
    if active_jobs(recording.subject_id, "read", recording_id=recording.id):
        raise InputError("It is being read. Choose again when that has finished.")
    recording.choice = number
    if number != recording.followed:
        add_job("read", recording.subject_id, recording.id)
    db.session.commit()


def known_appearance(subject_id: str, besides: Recording | None = None) -> FloatArray | None:
    """How the subject looks, which tells them from bystanders.

    It is taken where there is least doubt: a face that a person chose, else one that was alone.
    """
    stored = db.session.scalar(
        select(Recording.appearance)
        .filter_by(subject_id=subject_id)
        .where(Recording.id != (besides.id if besides else ""), Recording.appearance.is_not(None))
        .order_by(Recording.choice.is_(None), Recording.candidates > 1, Recording.created_at)
        .limit(1)
    )
    return archive.unpack(stored)["appearance"] if stored else None


def spread(ticks: IntArray) -> list[int]:
    places = np.linspace(0, len(ticks) - 1, min(len(ticks), STRIP_LENGTH)).round().astype(int)
    return ticks[places].tolist()
