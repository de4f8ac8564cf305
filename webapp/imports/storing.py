"""Storing a file as a recording. Copying may take minutes, so it commits as it goes."""

import posixpath
import shutil
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self, cast

from sqlalchemy import select

from engine.errors import InputError
from engine.types import Pattern
from femap import files
from femap.labels import CalibrationLabel
from femap.manifest import Seat
from femap.names import (
    name_key,
    shown_name,
)
from webapp import storage
from webapp.database import commit_or_undo, db, new_id
from webapp.jobs.kinds import Kind, Queue
from webapp.jobs.service import active_jobs, add_job, announce
from webapp.recordings.models import Recording
from webapp.recordings.seats import take_listed_seat
from webapp.recordings.service import describe, spelt_as_in_study
from webapp.settings import settings
from webapp.steps import advance
from webapp.storage import check_room
from webapp.studies.models import Study
from webapp.studies.service import current_name
from webapp.subjects.models import Subject
from webapp.subjects.service import begin_change, lock_subject


@dataclass(frozen=True)
class RecordingUse:
    """What a file is stored for. Adding it again may add to this, but not contradict it."""

    shows: CalibrationLabel | None = None
    visit: str | None = None
    for_analysis: bool = False

    @classmethod
    def of(cls, recording: Recording) -> Self:
        whole = recording.whole_segment
        shows = CalibrationLabel(whole.expression, cast(Pattern, whole.pattern)) if whole else None
        return cls(shows, recording.visit, recording.for_analysis)

    def clash_with(self, shows: CalibrationLabel | None, visit: str | None) -> str | None:
        """Describe the part of this use that `shows` or `visit` contradicts, or return None."""
        if visit and name_key(self.visit) not in ("", name_key(visit)):
            return f"for visit “{self.visit}”"
        if self.shows and shows and not self.shows.matches(shows):
            return f"showing {self.shows}"
        return None


def as_now_named(shows: CalibrationLabel | None, study: Study) -> CalibrationLabel | None:
    """Return the label under its current name, so that an old manifest cannot undo a rename."""
    if shows and shows.expression:
        return replace(shows, expression=current_name(study, shows.expression))
    return shows


def add_recording(
    subject: Subject,
    source: Path,
    name: str,
    shows: CalibrationLabel | None,
    *,
    visit: str | None = None,
    seat: Seat | None = None,
    place: Callable[[Path, Path], object] = shutil.copyfile,
    vet: Callable[[str], object] = lambda checksum: None,
) -> tuple[Recording, bool]:
    """Store a file, and return its recording and whether that is new.

    The file is for calibration if `shows` is given, and otherwise for analysis.

    `name` may have folders in front, with forward slashes. `place` brings the file into the data
    folder. `vet` may refuse one that is new to the subject, by its checksum. Adding a file again
    restores whatever its recording has lost.
    """
    from engine.video.frames import probe

    size, shows = source.stat().st_size, as_now_named(shows, subject.study)
    check_size(size)
    db.session.commit()
    # Probe first, so that a refusal need not wait for the checksum.
    info = probe(source, settings().video_limits)
    checksum = files.checksum_of(source)
    restore_folder(subject)
    known = select(Recording).filter_by(subject_id=subject.id, checksum=checksum)
    new = Recording(id=new_id(), subject_id=subject.id, checksum=checksum, size=size)
    folder, staging = (subject.folder / f"{new.id}{ending}" for ending in ("", files.PARTIAL))
    with ExitStack() as undo:
        undo.callback(storage.remove, staging)
        undo.callback(storage.remove, folder)
        stored = db.session.scalar(known)
        if stored is None:
            vet(checksum)
        db.session.commit()
        if is_needed := not (stored and files.is_intact(stored.original, checksum)):
            new.width, new.height, new.is_still = info.width, info.height, info.still
            new.lead_in = info.lead_in
            check_room(0 if source.is_relative_to(subject.folder) else size)
            with files.writing(storage.make_folder(staging) / "original") as temporary:
                place(source, temporary)
        has_lost_faces = stored and stored.stored_faces.damaged_files()

        begin_change(subject.id)
        recording = db.session.scalar(known) or new
        if recording is new:
            staging.rename(folder)
            new.name = shown_name(posixpath.basename(name))
            db.session.add(new)
            db.session.flush()
        elif stored and is_needed:
            storage.make_folder(recording.folder)
            (staging / "original").replace(recording.original)
            recording.was_restored, recording.lead_in = True, info.lead_in
        if has_lost_faces:
            add_job(Kind.REPAIR, subject.id, recording.id)
        if not recording.source_folder and (source_folder := posixpath.dirname(name)):
            recording.source_folder = shown_name(source_folder[-255:])
        if recording is not new and (clash := RecordingUse.of(recording).clash_with(shows, visit)):
            raise InputError(
                f"The same file is already stored as “{recording.name}”, {clash}. "
                "Change that on the subject's page."
            )
        recording.visit = recording.visit or spelt_as_in_study(visit, recording)
        if seat:
            take_listed_seat(recording, seat)
        _put_to_use(recording, shows)
        commit_or_undo(undo if recording is new else ExitStack())
    return recording, recording is new


def prioritise_reading(take: Recording) -> None:
    """Announce the take's job on the short queue too, since the person is waiting for it.

    A rule by length would let a study's many short recordings hold up training.
    """
    for job in active_jobs(take.subject_id, Kind.READ, recording_id=take.id):
        announce(job, Queue.SHORT)
    db.session.commit()


def _put_to_use(recording: Recording, shows: CalibrationLabel | None) -> None:
    if shows is None:
        recording.for_analysis = True
    elif recording.whole_segment is None:
        describe(recording, shows)
    being_read = active_jobs(recording.subject_id, Kind.READ, recording_id=recording.id)
    if recording.reading is None and not being_read:
        add_job(Kind.READ, recording.subject_id, recording.id)
    advance(recording.subject)


def restore_folder(subject: Subject) -> None:
    """Recreate a subject's lost folder, under the lock so that it cannot undo an erasure."""
    if not subject.folder.is_dir():
        lock_subject(subject.id)
        storage.make_folder(subject.folder)
        db.session.commit()


def check_size(size: int) -> None:
    if size <= 0:
        raise InputError("The file is empty.")
    if size > (limit := settings().max_recording_gb) * 10**9:
        raise InputError(
            f"The file has {size / 10**9:.3g} GB, and the limit is {limit:g} GB. "
            "Split it, or raise FEMAP_MAX_RECORDING_GB."
        )
