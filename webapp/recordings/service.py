"""Adding, describing and removing a subject's recordings."""

import posixpath
import shutil
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from functools import partial
from pathlib import Path

from blinker import Signal
from sqlalchemy import select
from sqlalchemy.orm import selectinload

from engine.errors import InputError
from engine.video.frames import probe
from webapp import storage
from webapp.database import after_commit, commit_or_undo, db, new_id
from webapp.jobs.kinds import Queue
from webapp.jobs.service import active_jobs, add_job, announce
from webapp.names import name_key, speller
from webapp.recordings.limits import check_room, check_size, video_limits
from webapp.recordings.models import Recording, Segment
from webapp.recordings.naming import Shows
from webapp.studies.labels import use_label
from webapp.subjects.models import Subject
from webapp.subjects.service import lock_subject

recordings_changed = Signal()
"""Sent with the subject, before the commit, when a recording is added, redescribed or removed."""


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
) -> tuple[Recording, bool]:
    """Store a file for calibration or, without `shows`, for analysis. Also say if it is new.

    `name` may have folders in front, with forward slashes. `place` brings the file into the data
    folder.
    """
    size = source.stat().st_size
    check_size(size)
    db.session.commit()
    info = probe(source, video_limits())  # first, so that a refusal need not wait for the checksum
    checksum = storage.checksum_of(source)
    for leftover in filter(storage.is_abandoned, subject.folder.glob(f"*{storage.PARTIAL}")):
        storage.remove(leftover)
    known = select(Recording).filter_by(subject_id=subject.id, checksum=checksum)
    new = Recording(id=new_id(), subject_id=subject.id, checksum=checksum, size=size)
    folder, staging = (subject.folder / f"{new.id}{ending}" for ending in ("", storage.PARTIAL))
    with ExitStack() as undo:
        undo.callback(storage.remove, staging)
        undo.callback(storage.remove, folder)
        if not db.session.scalar(known):
            db.session.commit()
            new.width, new.height, new.is_still = info.width, info.height, info.still
            new.lead_in = info.lead_in
            check_room(0 if source.is_relative_to(subject.folder) else size)
            with storage.writing(storage.make_folder(staging) / "original") as temporary:
                place(source, temporary)

        lock_subject(subject.id)
        recording = db.session.scalar(known) or new
        if recording is new:
            staging.rename(folder)
            new.name = shown_name(posixpath.basename(name))
            db.session.add(new)
            db.session.flush()
        if not recording.source_folder and (source_folder := posixpath.dirname(name)):
            recording.source_folder = shown_name(source_folder[-255:])
        if visit and name_key(recording.visit) not in ("", name_key(visit)):
            raise InputError(
                f"The same file is already stored for visit “{recording.visit}”. "
                "Change that on its page."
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
    whole = recording.whole_segment
    if shows is None:
        recording.for_analysis = True
    elif whole is None:
        _describe(recording, shows)
    elif (whole.expression, whole.pattern) != (shows.expression, shows.pattern):
        raise InputError(
            f"The same file is already stored as “{recording.name}”, showing "
            f"{whole.expression or 'mixed expressions'} ({whole.pattern}). "
            "Change that on the subject's page."
        )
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


def remove_recording(recording: Recording) -> None:
    subject = recording.subject
    after_commit(partial(storage.remove, recording.folder))
    lock_subject(subject.id)
    db.session.delete(recording)
    db.session.flush()
    recordings_changed.send(subject)
    db.session.commit()
