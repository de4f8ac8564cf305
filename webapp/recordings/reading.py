"""The jobs that decode a stored recording: reading its faces, and making its preview.

Pages ask for these jobs, so the decoder is imported only when one runs.
"""

from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
from sqlalchemy import select

from engine import archive
from engine.errors import InputError
from engine.types import FloatArray, IntArray
from engine.versions import VERSIONS
from femap import files
from femap.face_store import FaceStore
from webapp import storage
from webapp.database import after_commit, db, new_id
from webapp.jobs.kinds import Kind
from webapp.jobs.models import Job, State
from webapp.jobs.run import Run
from webapp.jobs.service import active_jobs, add_job, latest_job
from webapp.recordings.models import Recording, doubts_about
from webapp.settings import settings
from webapp.subjects.models import Subject
from webapp.subjects.service import begin_change

if TYPE_CHECKING:
    from femap.reading import Reading

STRIP_LENGTH = 12
DOWNLOADING = "Downloading the face models"


def check_original(recording: Recording, run: Run) -> None:
    original, checksum = recording.original, recording.checksum
    run.stage("Starting", 0, 0)
    if not files.is_intact(original, checksum):
        raise InputError(
            f"The stored original of “{recording.name}” is "
            f"{'damaged' if original.exists() else 'missing'}, so it cannot be read. Import or "
            "upload the same file again, which restores it, or remove the recording."
        )


def read_into(
    folder: Path, recording: Recording, choice: int | None, run: Run
) -> tuple["Reading", FaceStore]:
    """Read the recording's original, and store its faces in a new folder."""
    from femap.reading import face_weights, read_faces

    known = known_appearance(recording.subject_id, besides=recording)
    check_original(recording, run)
    weights = face_weights(settings().models_dir, lambda: run.stage(DOWNLOADING, 0, 0))
    progress, store = run.stage("Following the face"), FaceStore(storage.make_folder(folder))
    reading = read_faces(
        recording.original,
        weights,
        store.add,
        progress,
        limits=settings().video_limits,
        known=known,
        choice=choice,
        portraits=True,
    )
    store.add_candidates(reading.candidates)
    return reading, store


def read_recording(recording: Recording, run: Run) -> None:
    folder = recording.folder / f"faces-{(reading_id := new_id())}"
    run.undo.callback(storage.remove, folder)
    # A confirmation is of the face that was followed, so a new reading keeps to that one.
    choice = recording.choice
    if choice is None and recording.confirmed:
        choice = recording.same_face
    found, store = read_into(folder, recording, choice, run)

    begin_change(run.subject_id)
    recording.reading = reading_id
    keep_reading(recording, found, store)


def keep_reading(recording: Recording, found: "Reading", store: FaceStore) -> None:
    """Put all that a reading found on the recording's row."""
    recording.reading_version = VERSIONS["reading"]
    recording.face_files, recording.ticks = store.checksums, found.ticks
    recording.faces, recording.usable_faces = found.quality.faces, found.quality.usable
    recording.missing_seconds = found.missing_seconds
    recording.damaged, recording.file_notes = found.damaged, found.file_notes
    if recording.turns != found.turns:
        recording.turns = found.turns
        after_commit(partial(storage.remove, recording.preview))
    recording.keep_measurements(found)
    recording.strip = spread(found.measurements.ticks)
    recording.quality = archive.pack(found.quality.to_arrays())
    recording.candidates, recording.followed = len(found.candidates), found.followed
    recording.face_sample = archive.pack(found.sample.to_arrays()) if found.sample else None
    if found.appearance is not None:
        recording.appearance = archive.pack({"appearance": found.appearance})


def clear_leftovers(recording: Recording, kind: Kind) -> None:
    """After the commit, remove earlier readings and whatever a killed job of that kind has left."""
    for path in recording.folder.glob("faces-*" if kind == Kind.READ else f"tmp*{files.PARTIAL}"):
        if path != recording.faces_folder:
            after_commit(partial(storage.remove, path))


def follow_another_face(recording: Recording, number: int) -> None:
    begin_change(recording.subject_id)
    if not 0 <= number < recording.candidates:
        raise InputError("There is no such face in this recording.")
    if active_jobs(recording.subject_id, Kind.READ, recording_id=recording.id):
        raise InputError("It is being read. Choose again when that has finished.")
    recording.choice, recording.confirmed = number, True
    if number != recording.followed:
        add_job(Kind.READ, recording.subject_id, recording.id)


def known_appearance(subject_id: str, besides: Recording | None = None) -> FloatArray | None:
    """How the subject looks, which tells them from bystanders."""
    best = best_known(subject_id, besides)
    return best.signature if best else None


def best_known(subject_id: str, besides: Recording | None = None) -> Recording | None:
    """Where there is least doubt: a face that a person chose, else one that was alone."""
    unfit = [*doubts_about(db.session.get_one(Subject, subject_id)), besides.id if besides else ""]
    return db.session.scalar(
        select(Recording)
        .filter_by(subject_id=subject_id)
        .where(Recording.id.not_in(unfit), Recording.appearance.is_not(None))
        .order_by(Recording.choice.is_(None), Recording.candidates > 1, Recording.created_at)
        .limit(1)
    )


def spread(ticks: IntArray) -> list[int]:
    places = np.linspace(0, len(ticks) - 1, min(len(ticks), STRIP_LENGTH)).round().astype(int)
    return ticks[places].tolist()


def request_preview(recording: Recording) -> Job | None:
    """The job that makes the preview. None if it exists, or the recording is still unread."""
    job = latest_job(Kind.PREVIEW, recording.subject_id, recording.id)
    if recording.reading is None or recording.preview.exists():
        return None
    if job is None or job.state == State.DONE:
        job = add_job(Kind.PREVIEW, recording.subject_id, recording.id)
    return job


def make_preview(recording: Recording, run: Run) -> None:
    from engine.video.preview import write_preview

    original, preview, turns = recording.original, recording.preview, recording.turns
    check_original(recording, run)
    progress = run.stage("Preparing the video for the browser")
    with files.writing(preview) as temporary:
        write_preview(original, temporary, progress, turns)
