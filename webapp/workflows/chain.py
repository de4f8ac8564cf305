"""Starting each step by itself when the one before it has ended."""

from webapp.analyses.service import queue_analyses
from webapp.database import db
from webapp.jobs.models import Job, State
from webapp.jobs.service import active_jobs, add_job, job_ended
from webapp.labelling.service import needs_finding
from webapp.recordings.models import Recording
from webapp.recordings.removal import removing
from webapp.recordings.service import recordings_changed, recordings_of
from webapp.subjects.models import Subject
from webapp.subjects.service import lock_subject
from webapp.workflows.withdrawal import withdraw_other_faces, withdraw_recording

removing.connect(withdraw_recording)


@recordings_changed.connect
def advance(subject: Subject) -> None:
    calibration = {recording.id for recording in recordings_of(subject) if recording.segments}
    jobs = active_jobs(subject.id, "demo", "read", "calibrate")
    # Categories need not wait for the reading of a long film.
    if not any(job.recording_id in (None, *calibration) for job in jobs) and needs_finding(subject):
        add_job("categories", subject.id)
    queue_analyses(subject)


@job_ended.connect
def _after(job: Job) -> None:
    # A failed search for categories would fail again; a failed reading frees the others to go on.
    if job.kind in ("demo", "read") or job.state == State.DONE:
        lock_subject(job.subject_id)
        if job.kind == "read":
            withdraw_other_faces(db.session.get_one(Recording, job.recording_id))
        advance(db.session.get_one(Subject, job.subject_id))
