"""The jobs that decode a stored recording: reading its faces, and making its preview.

Pages ask for these jobs, so the decoder is imported only when one runs.
"""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from datetime import UTC, datetime
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from engine import archive
from engine.errors import InputError
from engine.face.people import SubjectChoice
from engine.types import IntArray
from engine.versions import VERSIONS
from femap import files
from femap.face_store import FaceStore
from webapp import storage
from webapp.database import after_commit, db, new_id, now
from webapp.jobs.kinds import Kind
from webapp.jobs.models import Job, State
from webapp.jobs.run import Run
from webapp.jobs.service import add_job, finish_waiting, latest_job
from webapp.recordings import people
from webapp.recordings.models import PersonInView, Recording
from webapp.settings import settings
from webapp.subjects.service import begin_change

if TYPE_CHECKING:
    from engine.face.reader import FaceReader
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


class NewReading(NamedTuple):
    """A reading whose faces are stored, but which no row names yet."""

    found: "Reading"
    store: FaceStore
    people: list[PersonInView]


@contextmanager
def reading_original(recording: Recording, run: Run) -> Iterator["FaceReader"]:
    """Read everyone in a recording, and yield the reader, whose faces last for the block."""
    from femap.face_models import face_weights
    from femap.reading import face_reader

    check_original(recording, run)
    original, limits = recording.original, settings().video_limits
    weights = face_weights(settings().models_dir, lambda: run.stage(DOWNLOADING, 0, 0))
    with face_reader(
        original, weights, limits=limits, portraits=True, folder=original.parent
    ) as it:
        it.read(run.stage("Following the faces", 0, 0.9))
        yield it


def store_faces(reader: "FaceReader", choice: SubjectChoice, folder: Path, run: Run) -> NewReading:
    """Store the chosen people's faces in a new folder, and one portrait of each of the others."""
    from femap.reading import follow

    store, listed = FaceStore(storage.make_folder(folder)), people.list_people(reader, choice)
    found = follow(reader, choice, store.add, run.stage("Storing the faces", 0.9, 1))
    if len(listed) > 1:
        store.add_people([reader.portrait_of(reader.people[number]) for number in listed])
    return NewReading(found, store, list(listed.values()))


def read_recording(recording: Recording, sharing: Sequence[Job], run: Run) -> list[Job]:
    """Read a recording, and with it those of the waiting jobs that are `sharing` its video.

    Return those of the jobs whose work it has done.
    """
    jobs = {job.recording_id: job.id for job in sharing}
    others = (db.session.get_one(Recording, id_) for id_ in jobs)
    # Leave a recording with a damaged copy to its own job, which will report that.
    recordings = [recording, *(r for r in others if files.is_intact(r.original, r.checksum))]
    # Recordings whose subject's face is known choose first.
    recordings.sort(key=lambda each: people.likeness_for_reading(each.subject, each.id) is None)
    new, taken = [], set[int]()
    with reading_original(recording, run) as reader:
        for each in recordings:
            choice = _decided(reader, each) or people.choose(reader, each, taken)
            taken |= set(choice.numbers)
            before = people.find(reader, each.followed)
            is_same = not each.followed or bool(before and set(before) <= set(choice.numbers))
            # Beside this job's own recording, since another worker may clear the others' folders.
            folder = recording.folder / f"faces-{(reading_id := new_id())}"
            run.undo.callback(storage.remove, folder)
            new.append((each, reading_id, is_same, store_faces(reader, choice, folder, run)))

    for subject_id in sorted({each.subject_id for each in recordings}):
        begin_change(subject_id)
    done = []
    for each, reading_id, is_same, reading in new:
        if each is not recording:
            if not (job := finish_waiting(jobs[each.id])):  # another worker has taken it meanwhile
                continue
            done.append(job)
            target = each.folder / reading.store.folder.name
            run.undo.callback(storage.remove, target)
            reading.store.folder.rename(target)
        each.reading, each.face = reading_id, each.face + (not is_same)
        keep_reading(each, reading)
    return done


def _decided(reader: "FaceReader", recording: Recording) -> SubjectChoice | None:
    """Return the people whom a user has picked or confirmed, or None if nobody has decided."""
    decided = recording.choice or (recording.followed if recording.confirmed else [])
    if numbers := people.find(reader, decided):
        return SubjectChoice(numbers, is_close=False)
    if decided:
        raise InputError(f"The face that was chosen in “{recording.name}” is not found again.")
    return None


def keep_reading(recording: Recording, reading: NewReading) -> None:
    """Put all that a reading found on the recording's row."""
    found, store, recording.people = reading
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
    recording.is_close, recording.was_doubted = found.choice.is_close, False
    recording.likeness = None if found.likeness is None else found.likeness.astype("<f4").tobytes()


def clear_leftovers(recording: Recording, kind: Kind) -> None:
    """After the commit, remove earlier readings and whatever a killed job of that kind has left."""
    for path in recording.folder.glob("faces-*" if kind == Kind.READ else f"tmp*{files.PARTIAL}"):
        if path != recording.faces_folder:
            after_commit(partial(storage.remove, path))


def spread(ticks: IntArray) -> list[int]:
    """Return up to `STRIP_LENGTH` evenly spaced ticks, for a recording's strip of faces."""
    places = np.linspace(0, len(ticks) - 1, min(len(ticks), STRIP_LENGTH)).round().astype(int)
    return ticks[places].tolist()


def retry_if_restored(recording: Recording) -> None:
    """Start again the jobs that failed before the recording's original was last put in place.

    The file's own time tells, since it may also have been copied back by hand.
    """
    try:
        stat = recording.original.stat()
    except OSError:
        return
    placed = datetime.fromtimestamp(max(stat.st_mtime, stat.st_ctime), UTC).replace(tzinfo=None)
    for kind in (Kind.PREVIEW, Kind.MEASURE, Kind.ANALYSE):
        job = latest_job(kind, recording.subject_id, recording.id)
        # A job with options was for a waiting model, which may have been adopted or declined since.
        has_failed = job and job.state == State.FAILED and not job.options
        # Ignore a file time in the future, which would restart a failing job without end.
        if job and has_failed and job.created_at < placed <= now():
            add_job(kind, recording.subject_id, recording.id)


def request_preview(recording: Recording) -> Job | None:
    """Queue a preview if needed, and return its job. Return None if it exists or must wait.

    A recording has to be read before its preview can be made.
    """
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
