"""Asking for a download, and finding those that are ready.

A download is a finished job and its file. The file's name holds a digest of all that it was made
from, so one that is out of date is never found, and nothing has to be invalidated by hand.
"""

import hashlib
from collections.abc import Sequence
from contextlib import suppress
from enum import StrEnum
from functools import partial
from pathlib import Path
from typing import NamedTuple

from sqlalchemy import select

from engine.errors import InputError
from engine.versions import VERSIONS
from femap.measures import Rest
from femap.overlay_tracks import tracks_named
from webapp import storage
from webapp.analyses.service import analysis_of
from webapp.database import after_commit, db
from webapp.jobs.kinds import Kind
from webapp.jobs.models import Job, State
from webapp.jobs.service import active_jobs, add_job
from webapp.measures.service import cached_rest_for, request_measures, rest_for
from webapp.recordings.models import Recording
from webapp.studies.service import palette
from webapp.subjects.models import Subject
from webapp.subjects.service import lock_subject

KEPT = 3
"""How many overlay videos a recording keeps, so that people can choose different tracks."""
NO_ORIGINAL = (
    "The original video is no longer stored, and downloads are made from it. Import or upload "
    "the same file again, which restores it."
)


class DownloadFormat(StrEnum):
    OVERLAY = "overlay"
    OPENFACE = "openface"

    @property
    def suffix(self) -> str:
        return ".mp4" if self is DownloadFormat.OVERLAY else ".csv"


class Download(NamedTuple):
    job: Job
    path: Path

    @property
    def format(self) -> DownloadFormat:
        return format_of(self.job)


def format_of(job: Job) -> DownloadFormat:
    return DownloadFormat(job.options["format"])


def folder_of(recording: Recording) -> Path:
    return recording.folder / "downloads"


def path_for(recording: Recording, job: Job, rest: Rest | None) -> Path:
    """Return the path of a job's file, whose name holds a digest of the current inputs."""
    inputs: list[object] = [VERSIONS, recording.reading, recording.followed, recording.mirrored]
    inputs.append(None if rest is None else rest.tobytes())
    if format_of(job) == DownloadFormat.OVERLAY:
        inputs.append(recording.is_doubted)
        if analysis := analysis_of(recording):
            colours = palette(recording.study)
            inputs += [analysis.id, [(label, colours[label]) for label in analysis.model.labels]]
    digest = hashlib.sha256(repr(inputs).encode()).hexdigest()[:16]
    return folder_of(recording) / f"{job.id}-{digest}{format_of(job).suffix}"


def jobs_of(recording: Recording) -> Sequence[Job]:
    """Return a recording's download jobs, the newest first."""
    query = select(Job).filter_by(kind=Kind.DOWNLOAD, recording_id=recording.id)
    return db.session.scalars(query.order_by(Job.created_at.desc())).all()


def ready_downloads(recording: Recording) -> list[Download]:
    """Return a recording's downloads that are stored and up to date, the newest first."""
    return _ready(recording, cached_rest_for(recording.subject))


def _ready(recording: Recording, rest: Rest | None) -> list[Download]:
    stored = {path.name.partition("-")[0] for path in folder_of(recording).glob("*")}
    done = (job for job in jobs_of(recording) if job.state == State.DONE and job.id in stored)
    found = (Download(job, path_for(recording, job, rest)) for job in done)
    return [download for download in found if download.path.exists()]


def request_download(
    recording: Recording, wanted: DownloadFormat, tracks: Sequence[str] = (), method: str = "femap"
) -> bool:
    """Queue a download unless it is under way. Return False if it is ready already."""
    lock_subject(recording.subject_id)
    options: dict[str, object] = {"format": wanted}
    if wanted == DownloadFormat.OVERLAY:
        options |= {"tracks": [column.name for column in tracks_named(tracks)], "method": method}
    if any(download.job.options == options for download in ready_downloads(recording)):
        return False
    if not recording.original.exists():
        raise InputError(NO_ORIGINAL)
    if not recording.reading or request_measures(recording):
        raise InputError("It is yet to be measured. Its page shows how far that is.")
    active = active_jobs(recording.subject_id, Kind.DOWNLOAD, recording_id=recording.id)
    if not any(job.options == options for job in active):
        add_job(Kind.DOWNLOAD, recording.subject_id, recording.id, **options)
    return True


def clear_downloads(subject: Subject) -> None:
    """Remove a subject's outdated, surplus and half-written downloads after the commit."""
    asked = select(Job.recording_id).filter_by(kind=Kind.DOWNLOAD, subject_id=subject.id)
    found = db.session.scalars(select(Recording).where(Recording.id.in_(asked)))
    if not (recordings := [each for each in found if folder_of(each).exists()]):
        return
    rest = rest_for(subject)  # not the cached one, since the subject is being changed
    for recording in recordings:
        ready = _ready(recording, rest)
        spare = [each for each in ready if each.format == DownloadFormat.OVERLAY][KEPT:]
        kept = {each.path.name for each in ready if each not in spare}
        # Spare the files of active jobs, which may still be writing them.
        active = tuple(job.id for job in jobs_of(recording) if job.is_active)
        for path in folder_of(recording).glob("*"):
            if path.name not in kept and not path.name.startswith(active):
                after_commit(partial(storage.remove, path))
        if not (kept or active):
            after_commit(partial(_remove_if_empty, folder_of(recording)))


def _remove_if_empty(folder: Path) -> None:
    with suppress(OSError):
        folder.rmdir()
