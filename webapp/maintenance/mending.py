"""Reading faces again from the original when their files are missing, damaged or outdated.

The reading keeps its id, even if it finds other frames, so the categories, labels, markers and
analyses that rest on it stay. They name frames by their ticks.
"""

import logging
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from sqlalchemy import select

from engine import archive
from engine.errors import InputError
from femap import files
from femap.face_store import FaceStore
from webapp import storage
from webapp.database import after_commit, db
from webapp.jobs.kinds import Kind
from webapp.jobs.run import Run
from webapp.jobs.service import add_job, latest_job
from webapp.labelling.models import Tree
from webapp.labelling.service import trees_of
from webapp.recordings.models import Recording
from webapp.recordings.reading import keep_reading, read_into
from webapp.subjects.service import begin_change
from webapp.training.models import StoredModel
from webapp.training.service import models_of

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
    cause = "missing or damaged" if recording.has_current_faces else "from an earlier version"
    damage = f"Stored faces of “{recording.name}” are {cause}"
    if job.has_stopped:
        return f"{damage}, and reading them again did not finish. {job.message}"
    return f"{damage}, and are being read again. Try again when that job has finished."


def mend_faces(recording: Recording, run: Run) -> None:
    """Read a recording again, unless its faces are whole and its measures current.

    It commits, since the files stay whatever becomes of the job.
    """
    stored, before, was_measured = recording.stored_faces, _state(recording), recording.is_measured
    run.stage("Checking the stored faces", 0, 0)
    if was_measured and not stored.damaged_files():
        return
    staging = recording.folder / f"faces-{run.job.id}{files.PARTIAL}"
    try:
        found, staged = _read_same_person(recording, staging, run)
        begin_change(run.subject_id)
        if _state(recording) == before:  # or another job was quicker
            storage.make_folder(stored.folder)
            for name in staged.checksums:
                (staging / name).replace(stored.folder / name)
            for name in stored.checksums.keys() - staged.checksums.keys():
                after_commit(partial(storage.remove, stored.folder / name))
            keep_reading(recording, found, staged)
            _update_references(recording, found)
        db.session.commit()
    finally:
        storage.remove(staging)
    if was_measured:
        log.warning(
            "Missing or damaged faces in %s were read again from the original.", stored.folder
        )


def _state(recording: Recording) -> object:
    return recording.reading, recording.is_measured, recording.face_files


def _read_same_person(recording: Recording, folder: Path, run: Run) -> tuple["Reading", FaceStore]:
    """Follow the same face as before, whatever its number among the candidates now is."""
    is_decided = recording.confirmed or recording.choice is not None or bool(recording.segments)
    turns, measures = recording.turns, recording.measures
    followed, candidates = recording.followed, recording.candidates

    def is_same(found: "Reading") -> bool:
        if measures and found.turns == turns:
            places = archive.unpack(measures, "ticks", "centres", "widths")
            return not found.measurements.lie_apart_from(**places)
        return found.followed == followed or len(found.candidates) != candidates

    def read(choice: int | None) -> tuple["Reading", FaceStore]:
        storage.remove(folder)  # what an earlier try or a killed attempt has left
        return read_into(folder, recording, choice, run)

    found, store = read(None)
    others = [number for number in range(len(found.candidates)) if number != found.followed]
    while others and not is_same(found):
        found, store = read(others.pop(0))
    if is_same(found):
        return found, store
    if is_decided:
        raise InputError(
            f"This version does not find the face that was followed in “{recording.name}”, so it "
            "was not read again. Its results stay. To go on with it, remove it and import it anew."
        )
    return read(None)


def _update_references(recording: Recording, found: "Reading") -> None:
    """Give the face its new number wherever it is named, and drop examples that have no face."""
    if recording.choice is not None:
        recording.choice = found.followed
    trees, ticks = trees_of(recording.subject), set(found.measurements.ticks.tolist())
    made: list[Tree | StoredModel] = [*trees, *models_of(recording.subject)]
    for each in made:
        each.sources = [
            source | {"face": found.followed} if source["reading"] == recording.reading else source
            for source in each.sources
        ]
    for category in (node for tree in trees for node in tree.nodes):
        category.examples = [e for e in category.examples if e[0] != recording.id or e[1] in ticks]
