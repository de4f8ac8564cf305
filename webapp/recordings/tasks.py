from webapp.database import db
from webapp.jobs.kinds import Queue, task
from webapp.jobs.models import Job
from webapp.jobs.run import Run
from webapp.jobs.runner import CHORES, MENDERS
from webapp.jobs.service import job_ended
from webapp.recordings.face_store import DamagedFaces, recording_with
from webapp.recordings.mending import mend_faces
from webapp.recordings.models import Recording
from webapp.recordings.previews import clear_partial_previews, make_preview
from webapp.recordings.reading import clear_leftovers, read_faces
from webapp.subjects.leftovers import tidy_up

MENDERS[DamagedFaces] = lambda reading, run: mend_faces(recording_with(reading), run)
CHORES.append(tidy_up)


@task("read", "Reading faces", Queue.VIDEO)
def read(run: Run) -> None:
    read_faces(db.session.get_one(Recording, run.job.recording_id), run)


@task("mend", "Reading damaged faces again", Queue.VIDEO)
def mend(run: Run) -> None:
    mend_faces(db.session.get_one(Recording, run.job.recording_id), run)


@task("preview", "Preparing the video", Queue.VIDEO)
def preview(run: Run) -> None:
    make_preview(db.session.get_one(Recording, run.job.recording_id), run)


@job_ended.connect
def _clean_up(job: Job) -> None:
    clear = {"read": clear_leftovers, "preview": clear_partial_previews}.get(job.kind)
    if clear:
        clear(db.session.get_one(Recording, job.recording_id))
