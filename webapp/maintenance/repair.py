"""Reading faces again from the original when their files are missing, damaged or outdated.

The reading keeps its id, even if it finds other frames, so the categories, labels, markers and
analyses that rest on it stay. They name frames by their ticks.
"""

import logging
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from sqlalchemy import select

from engine.errors import InputError
from engine.face.people import SubjectChoice
from femap import files
from webapp import storage
from webapp.database import after_commit, db
from webapp.jobs.kinds import Kind
from webapp.jobs.run import Run
from webapp.jobs.service import add_job, latest_job
from webapp.labelling.service import trees_of
from webapp.recordings import people
from webapp.recordings.models import Recording
from webapp.recordings.reading import keep_reading, reading_original, store_faces
from webapp.subjects.service import begin_change

if TYPE_CHECKING:
    from engine.face.reader import FaceReader

log = logging.getLogger(__name__)


def recording_in(folder: Path) -> Recording:
    reading = folder.name.removeprefix("faces-")
    recording = db.session.scalar(select(Recording).filter_by(reading=reading))
    if recording is None:
        raise InputError("A recording was removed or read again in the meantime.")
    return recording


def request_repair(folder: Path) -> str:
    """Queue the repair of a folder of faces, and return a message for the user."""
    recording = recording_in(folder)
    begin_change(recording.subject_id)
    job = latest_job(Kind.REPAIR, recording.subject_id, recording.id)
    if job is None or not (job.is_active or job.has_stopped):
        job = add_job(Kind.REPAIR, recording.subject_id, recording.id)
    cause = "missing or damaged" if recording.has_current_faces else "from an earlier version"
    damage = f"Stored faces of “{recording.name}” are {cause}"
    if job.has_stopped:
        return f"{damage}, and reading them again did not finish. {job.message}"
    return f"{damage}, and are being read again. Try again when that job has finished."


def repair_faces(recording: Recording, run: Run) -> None:
    """Read a recording again, unless its faces are whole and its measures current.

    This commits, because the new files stay even if the job later fails.
    """
    stored, before, was_measured = recording.stored_faces, _state(recording), recording.is_measured
    run.stage("Checking the stored faces", 0, 0)
    if was_measured and not stored.damaged_files():
        return
    staging = recording.folder / f"faces-{run.job.id}{files.PARTIAL}"
    try:
        storage.remove(staging)  # what a killed attempt has left
        with reading_original(recording, run) as reader:
            reading = store_faces(reader, _same_choice(reader, recording), staging, run)
        staged = reading.store
        begin_change(run.subject_id)
        if _state(recording) == before:  # otherwise another job has repaired it first
            storage.make_folder(stored.folder)
            for name in staged.checksums:
                (staging / name).replace(stored.folder / name)
            for name in stored.checksums.keys() - staged.checksums.keys():
                after_commit(partial(storage.remove, stored.folder / name))
            keep_reading(recording, reading)
            _drop_lost_examples(recording, set(reading.found.measurements.ticks.tolist()))
        db.session.commit()
    finally:
        storage.remove(staging)
    if was_measured:
        log.warning(
            "Missing or damaged faces in %s were read again from the original.", stored.folder
        )


def _state(recording: Recording) -> object:
    return recording.reading, recording.is_measured, recording.face_files


def _same_choice(reader: "FaceReader", recording: Recording) -> SubjectChoice:
    """Return the people who were followed before, whatever their numbers now are."""
    before = recording.followed
    fresh, numbers = people.choose(reader, recording), people.find(reader, before)
    if numbers:
        is_close = fresh.is_close or not set(numbers) & set(fresh.numbers)
        return SubjectChoice(numbers, is_close and not recording.confirmed)
    is_placed = reader.turns == recording.turns and any(person["places"] for person in before)
    is_decided = recording.confirmed or recording.segments
    if is_decided and before and (is_placed or (recording.confirmed and len(reader.people) > 1)):
        raise InputError(
            f"This version does not find the face that was followed in “{recording.name}”, so it "
            "was not read again. Its results stay. To go on with it, remove it and import it anew."
        )
    return fresh


def _drop_lost_examples(recording: Recording, ticks: set[int]) -> None:
    for category in (node for tree in trees_of(recording.subject) for node in tree.nodes):
        category.examples = [e for e in category.examples if e[0] != recording.id or e[1] in ticks]
