"""Adding, describing and removing a subject's recordings."""

import posixpath
import shutil
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from typing import Self, cast

from blinker import Signal
from sqlalchemy import select
from sqlalchemy.orm import selectinload

from engine.errors import InputError
from engine.labels import NEUTRAL
from engine.types import Pattern
from engine.video.frames import probe
from webapp import storage
from webapp.database import commit_or_undo, db, new_id
from webapp.jobs.kinds import Queue
from webapp.jobs.service import active_jobs, add_job, announce
from webapp.names import name_key, speller
from webapp.recordings.face_store import damaged_files
from webapp.recordings.limits import check_room, check_size, video_limits
from webapp.recordings.models import Recording, Segment
from webapp.recordings.naming import Shows
from webapp.studies.labels import use_label
from webapp.subjects.models import Subject
from webapp.subjects.service import lock_subject, restore_folder

recordings_changed = Signal()
"""Sent with the subject, before the commit, when a recording is added, redescribed or removed."""


@dataclass(frozen=True)
class Use:
    """What a file is stored for. Adding it again may add to this, but not contradict it."""

    shows: Shows | None = None
    visit: str | None = None
    for_analysis: bool = False

    @classmethod
    def of(cls, recording: Recording) -> Self:
        whole = recording.whole_segment
        shows = Shows(whole.expression, cast(Pattern, whole.pattern)) if whole else None
        return cls(shows, recording.visit, recording.for_analysis)

    def clash_with(self, shows: Shows | None, visit: str | None) -> str | None:
        """The part of this use that the other contradicts, in words."""
        if visit and name_key(self.visit) not in ("", name_key(visit)):
            return f"for visit “{self.visit}”"
        if (own := self.shows) and shows:
            # Neutral has nothing to alternate with, so its pattern says nothing.
            same_pattern = own.pattern == shows.pattern or own.expression == NEUTRAL
            if name_key(own.expression) != name_key(shows.expression) or not same_pattern:
                return f"showing {own.expression or 'mixed expressions'} ({own.pattern})"
        return None


def recordings_of(subject: Subject) -> Sequence[Recording]:
    query = select(Recording).filter_by(subject_id=subject.id).order_by(Recording.created_at)
    return db.session.scalars(query.options(selectinload(Recording.segments))).all()


def add_recording(
    subject: Subject,
    source: Path,
    name: str,
    shows: Shows | None,
    *,
    visit: str | None = None,
    place: Callable[[Path, Path], object] = shutil.copyfile,
    vet: Callable[[str], object] = lambda checksum: None,
) -> tuple[Recording, bool]:
    """Store a file for calibration or, without `shows`, for analysis. Also say if it is new.

    `name` may have folders in front, with forward slashes. `place` brings the file into the data
    folder. `vet` may refuse one that is new to the subject, by its checksum. Adding a file again
    restores whatever its recording has lost.
    """
    size = source.stat().st_size
    check_size(size)
    db.session.commit()
    info = probe(source, video_limits())  # first, so that a refusal need not wait for the checksum
    checksum = storage.checksum_of(source)
    restore_folder(subject)
    known = select(Recording).filter_by(subject_id=subject.id, checksum=checksum)
    new = Recording(id=new_id(), subject_id=subject.id, checksum=checksum, size=size)
    folder, staging = (subject.folder / f"{new.id}{ending}" for ending in ("", storage.PARTIAL))
    with ExitStack() as undo:
        undo.callback(storage.remove, staging)
        undo.callback(storage.remove, folder)
        stored = db.session.scalar(known)
        if stored is None:
            vet(checksum)
        db.session.commit()
        if is_needed := not (stored and storage.is_intact(stored.original, checksum)):
            new.width, new.height, new.is_still = info.width, info.height, info.still
            new.lead_in = info.lead_in
            check_room(0 if source.is_relative_to(subject.folder) else size)
            with storage.writing(storage.make_folder(staging) / "original") as temporary:
                place(source, temporary)
        has_lost_faces = stored and damaged_files(stored)

        lock_subject(subject.id)
        recording = db.session.scalar(known) or new
        if recording is new:
            staging.rename(folder)
            new.name = shown_name(posixpath.basename(name))
            db.session.add(new)
            db.session.flush()
        elif stored and is_needed:
            storage.make_folder(recording.folder)
            (staging / "original").replace(recording.original)
            recording.was_restored = True
        if has_lost_faces:
            add_job("mend", subject.id, recording.id)
        if not recording.source_folder and (source_folder := posixpath.dirname(name)):
            recording.source_folder = shown_name(source_folder[-255:])
        if recording is not new and (clash := Use.of(recording).clash_with(shows, visit)):
            raise InputError(
                f"The same file is already stored as “{recording.name}”, {clash}. "
                "Change that on the subject's page."
            )
        recording.visit = recording.visit or _spelt_as_in_study(visit, recording)
        _put_to_use(recording, shows)
        commit_or_undo(undo if recording is new else ExitStack())
    return recording, recording is new


def hurry_reading(take: Recording) -> None:
    """Offer it to the short queue too, since the person is waiting in front of the camera.

    Length cannot decide this: a study's short recordings together would hold up training.
    """
    for job in active_jobs(take.subject_id, "read", recording_id=take.id):
        announce(job, Queue.SHORT)
    db.session.commit()


def shown_name(file_name: str) -> str:
    """A file's name without what no page, table or header could hold."""
    return "".join(c if c.isprintable() else " " for c in file_name)[:255].strip() or "unnamed"


def _put_to_use(recording: Recording, shows: Shows | None) -> None:
    if shows is None:
        recording.for_analysis = True
    elif recording.whole_segment is None:
        _describe(recording, shows)
    being_read = active_jobs(recording.subject_id, "read", recording_id=recording.id)
    if recording.reading is None and not being_read:
        add_job("read", recording.subject_id, recording.id)
    recordings_changed.send(recording.subject)


def _describe(recording: Recording, shows: Shows) -> None:
    expression = use_label(recording.study, shows.expression) if shows.expression else None
    segment = recording.whole_segment or Segment(start=0)
    segment.expression, segment.pattern = expression, shows.pattern
    recording.segments = [segment]  # the whole takes the place of any stretches


def describe(recording: Recording, shows: Shows) -> None:
    lock_subject(recording.subject_id)
    _describe(recording, shows)
    recordings_changed.send(recording.subject)
    db.session.commit()


def set_visit(recording: Recording, visit: str | None) -> None:
    lock_subject(recording.subject_id)
    recording.visit = _spelt_as_in_study(visit, recording)
    db.session.commit()


def _spelt_as_in_study(visit: str | None, recording: Recording) -> str | None:
    others = Subject.study_id == recording.subject.study_id, Recording.id != recording.id
    known = select(Recording.visit).distinct().join(Recording.subject).where(*others)
    return visit and speller(db.session.scalars(known))(visit)
