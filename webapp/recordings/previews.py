"""The copy of a recording that the browser plays. It is made when it is first wanted."""

from engine.video.preview import write_preview
from webapp import storage
from webapp.database import db
from webapp.jobs.models import Job, State
from webapp.jobs.run import Run
from webapp.jobs.service import add_job, latest_job
from webapp.recordings.models import Recording
from webapp.recordings.reading import check_original


def request_preview(recording: Recording) -> Job | None:
    """The job that makes the preview, or None if it is there. Reading tells which way is up."""
    job = latest_job("preview", recording.subject_id, recording.id)
    if recording.reading is None or recording.preview.exists():
        return None
    if job is None or job.state == State.DONE:
        job = add_job("preview", recording.subject_id, recording.id)
        db.session.commit()
    return job


def clear_partial_previews(recording: Recording) -> None:
    """Remove what a killed attempt has left."""
    for path in recording.folder.glob(f"tmp*{storage.PARTIAL}"):
        storage.remove(path)


def make_preview(recording: Recording, run: Run) -> None:
    original, preview, turns = recording.original, recording.preview, recording.turns
    check_original(recording, run)
    progress = run.stage("Preparing the video for the browser")
    with storage.writing(preview) as temporary:
        write_preview(original, temporary, progress, turns)
