"""Reading faces again from the original when their files are missing, damaged or outdated.

The reading keeps its id, so the categories, labels and analyses that rest on it stay valid.
"""

import logging
from pathlib import Path
from typing import TYPE_CHECKING

from sqlalchemy import select

from engine import archive
from engine.errors import InputError
from engine.face.appearance import LIKE_KNOWN, difference
from engine.versions import VERSIONS
from femap import files
from femap.face_store import FaceStore
from webapp import storage
from webapp.database import db
from webapp.jobs.kinds import Kind
from webapp.jobs.run import Run
from webapp.jobs.service import active_jobs, add_job, latest_job
from webapp.recordings.models import Recording
from webapp.recordings.reading import read_into, spread
from webapp.subjects.service import begin_change

if TYPE_CHECKING:
    from femap.reading import Reading

log = logging.getLogger(__name__)


def recording_in(folder: Path) -> Recording:
    reading = folder.name.removeprefix("faces-")
    recording = db.session.scalar(select(Recording).filter_by(reading=reading))
    if recording is None:
        raise InputError("A recording was removed or read again in the meantime.")
    return recording


def request_mending(folder: Path) -> str:
    """For a page, which cannot wait for it. Returns what to tell the user."""
    recording = recording_in(folder)
    begin_change(recording.subject_id)
    job = latest_job(Kind.MEND, recording.subject_id, recording.id)
    if job is None or not (job.is_active or job.has_stopped):
        job = add_job(Kind.MEND, recording.subject_id, recording.id)
    damage = f"Stored faces of “{recording.name}” are missing or damaged"
    if job.has_stopped:
        return f"{damage}, and reading them again did not finish. {job.message}"
    return f"{damage}, and are being read again. Try again when that job has finished."


def mend_faces(recording: Recording, run: Run) -> None:
    """It commits, since the files stay whatever becomes of the job."""
    reading, stored = recording.reading, recording.stored_faces
    is_current = recording.reading_version == VERSIONS["reading"]
    run.stage("Checking the stored faces", 0, 0)
    if not (damaged := stored.damaged_files() if is_current else list(stored.checksums)):
        return
    followed = recording.same_face
    staging = recording.folder / f"faces-{run.job.id}{files.PARTIAL}"
    storage.remove(staging)  # what a killed attempt has left
    try:
        found, staged = read_into(staging, recording, followed, run)
        begin_change(run.subject_id)
        if recording.reading != reading:
            db.session.commit()
            return
        if not _is_same_reading(recording, found, staged):
            _read_anew(recording)
        # Another processor may round differently, so the checksums need not be the old ones.
        made = {name: sha for name, sha in staged.checksums.items() if name in damaged}
        for name in made:
            (staging / name).replace(storage.make_folder(stored.folder) / name)
        kept = {name: sha for name, sha in recording.face_files.items() if name not in damaged}
        recording.face_files, recording.reading_version = kept | made, VERSIONS["reading"]
        db.session.commit()
    finally:
        storage.remove(staging)
    log.warning("Missing or damaged faces in %s were read again from the original.", stored.folder)


def _is_same_reading(recording: Recording, found: "Reading", staged: FaceStore) -> bool:
    if recording.appearance is None or found.appearance is None:
        return False
    appearance = archive.unpack(recording.appearance)["appearance"]
    return (
        staged.batch_names() == recording.stored_faces.batch_names()
        and (found.ticks, found.turns) == (recording.ticks, recording.turns)
        and (found.quality.faces, found.quality.usable) == (recording.faces, recording.usable_faces)
        and spread(found.measurements.ticks) == recording.strip
        and difference(found.appearance, appearance) < LIKE_KNOWN
    )


def _read_anew(recording: Recording) -> None:
    """Queue a new reading: categories refer to frames by number, and these frames differ."""
    if not active_jobs(recording.subject_id, Kind.READ, recording_id=recording.id):
        add_job(Kind.READ, recording.subject_id, recording.id)
    db.session.commit()
    raise InputError(
        f"Stored faces of “{recording.name}” were missing or damaged, and this version finds other "
        "frames in it than before, so it is read anew. Then find the categories again; labels "
        "carry over."
    )
