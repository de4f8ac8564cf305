from webapp.database import db
from webapp.jobs.kinds import Queue, task
from webapp.jobs.run import Run
from webapp.recordings.models import Recording
from webapp.recordings.previews import make_preview
from webapp.recordings.reading import read_faces


@task("read", "Reading faces", Queue.VIDEO)
def read(run: Run) -> None:
    read_faces(db.session.get_one(Recording, run.job.recording_id), run)


@task("preview", "Preparing the video", Queue.VIDEO)
def preview(run: Run) -> None:
    make_preview(db.session.get_one(Recording, run.job.recording_id), run)
