"""Making missing or damaged files of faces again from the original.

The reading keeps its id, so the categories, labels and analyses that rest on it stay valid.
"""

import logging

import numpy as np

from engine import archive
from engine.errors import InputError
from engine.face.appearance import difference
from engine.face.cast import LIKE_KNOWN
from engine.face.reader import FaceReader
from engine.types import IntArray
from webapp import storage
from webapp.database import db
from webapp.jobs.run import Run
from webapp.jobs.service import active_jobs, add_job, latest_job
from webapp.recordings import face_store
from webapp.recordings.models import Recording, candidate_name
from webapp.recordings.reading import open_reader, spread
from webapp.subjects.service import lock_subject

log = logging.getLogger(__name__)


def request_mending(reading: str) -> str:
    """For a page, which cannot wait for it. Returns what to tell the user."""
    recording = face_store.recording_with(reading)
    lock_subject(recording.subject_id)
    job = latest_job("mend", recording.subject_id, recording.id)
    if job is None or not (job.is_active or job.has_stopped):
        job = add_job("mend", recording.subject_id, recording.id)
    db.session.commit()
    damage = f"Stored faces of “{recording.name}” are missing or damaged"
    if job.has_stopped:
        return f"{damage}, and reading them again did not finish. {job.message}"
    return f"{damage}, and are being read again. Try again when that job has finished."


def mend_faces(recording: Recording, run: Run) -> None:
    """It commits, since the files stay whatever becomes of the job."""
    reading, folder = recording.reading, recording.faces_folder
    run.stage("Checking the stored faces", 0, 0)
    if not (damaged := face_store.damaged_files(recording)):
        return
    followed = recording.followed if recording.candidates > 1 else None
    reader = open_reader(recording, followed, run)
    staging = recording.folder / f"faces-{run.job.id}{storage.PARTIAL}"
    storage.remove(staging)  # what a killed attempt has left
    try:
        storage.make_folder(staging)
        found: list[IntArray] = [np.empty(0, int)]
        names, usable = set(), 0
        for faces in reader.batches(run.stage("Reading damaged faces again")):
            names.add(name := face_store.batch_name(faces))
            if name in damaged:
                face_store.save_batch(staging, faces)
            found.append(faces.ticks)
            usable += int(faces.usable.sum())
        for number, portrait in enumerate(reader.candidates):
            if candidate_name(number) in damaged:
                storage.write(staging / candidate_name(number), portrait)
        # Another processor may round differently, so the checksums need not be the old ones.
        made = {path.name: storage.checksum_of(path) for path in staging.iterdir()}

        lock_subject(run.subject_id)
        if recording.reading != reading:
            db.session.commit()
            return
        if not _is_same_reading(recording, reader, names, np.concatenate(found), usable):
            _read_anew(recording)
        for name in made:
            (staging / name).replace(storage.make_folder(folder) / name)
        kept = {name: sha for name, sha in recording.face_files.items() if name not in damaged}
        recording.face_files = kept | made
        db.session.commit()
    finally:
        storage.remove(staging)
    log.warning("Missing or damaged faces in %s were read again from the original.", folder)


def _is_same_reading(
    recording: Recording, reader: FaceReader, names: set[str], ticks: IntArray, usable: int
) -> bool:
    if recording.appearance is None or reader.appearance is None:
        return False
    appearance = archive.unpack(recording.appearance)["appearance"]
    return (
        names == {name for name in recording.face_files if name.endswith(".npz")}
        and (reader.ticks, reader.turns) == (recording.ticks, recording.turns)
        and (len(ticks), usable) == (recording.faces, recording.usable_faces)
        and spread(ticks) == recording.strip
        and difference(reader.appearance, appearance) < LIKE_KNOWN
    )


def _read_anew(recording: Recording) -> None:
    """Categories count frames, so other frames must not pass for the old ones."""
    if not active_jobs(recording.subject_id, "read", recording_id=recording.id):
        add_job("read", recording.subject_id, recording.id)
    db.session.commit()
    raise InputError(
        f"Stored faces of “{recording.name}” were missing or damaged, and this version finds other "
        "frames in it than before, so it is read anew. Then find the categories again; labels "
        "carry over."
    )
