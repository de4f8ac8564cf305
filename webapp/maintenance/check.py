"""Comparing the data folder with what the database says it holds."""

from collections.abc import Iterator
from pathlib import Path

from sqlalchemy import select

from engine.types import Progress
from femap import files
from webapp import storage
from webapp.database import db
from webapp.jobs.models import ACTIVE, Job
from webapp.recordings.models import Recording, Upload
from webapp.subjects.models import Subject


def expected_files(recording: Recording) -> dict[Path, str]:
    """With their checksums. The preview is not among them, since it can be made again."""
    faces = {recording.faces_folder / name: sha for name, sha in recording.face_files.items()}
    return {recording.original: recording.checksum} | faces


def find_problems(progress: Progress) -> Iterator[str]:
    # Listed first: what a running server adds from here on cannot then pass for an orphan.
    present = {path for path in storage.subjects_folder().rglob("*") if path.is_file()}
    busy = set(db.session.scalars(select(Job.recording_id).where(Job.state.in_(ACTIVE))))
    for subject in db.session.scalars(select(Subject)).all():
        if not subject.folder.is_dir():
            yield f"missing: {subject.folder} (the folder of {subject.code})"

    recordings = db.session.scalars(select(Recording)).all()
    at_work = {recording.folder for recording in recordings if recording.id in busy}
    present -= {upload.path for upload in db.session.scalars(select(Upload))}
    for done, recording in enumerate(recordings):
        progress(done / len(recordings))
        expected = expected_files(recording)
        present -= {*expected, recording.preview}
        for path, checksum in expected.items():
            about = f"{path} ({recording.subject.code}, {recording.name})"
            if not path.is_file():
                yield f"missing: {about}"
            elif files.checksum_of(path) != checksum:
                yield f"changed: {about}"
    for path in sorted(present):
        if path.exists() and at_work.isdisjoint(path.parents) and not _is_arriving(path):
            yield f"orphaned: {path}"


def _is_arriving(path: Path) -> bool:
    """Whether it is a recording that is being copied in."""
    return path.parent.suffix == files.PARTIAL and not storage.is_abandoned(path)
