"""The order of a subject's steps: read faces, find categories, label, train, analyse.

Jobs start by themselves where they can. Where a person must act, `Stage.step` says how.
"""

from collections.abc import Sequence
from dataclasses import dataclass

from flask import url_for
from sqlalchemy import select

from webapp.analyses.service import queue_analyses
from webapp.database import db
from webapp.downloads.service import clear_downloads
from webapp.jobs.kinds import Kind
from webapp.jobs.models import Job, State
from webapp.jobs.service import active_jobs, add_job, announce
from webapp.labelling.service import needs_finding
from webapp.messages import counted
from webapp.recordings.models import Recording, own_recordings
from webapp.recordings.reading import clear_leftovers
from webapp.recordings.service import recordings_of
from webapp.retraining.service import adopt_if_little_changes
from webapp.status import Status, open_jobs, status_of
from webapp.subjects.models import Subject
from webapp.subjects.service import begin_change
from webapp.training.models import ModelStatus

WAITS_FOR: dict[str, tuple[Kind, ...]] = {
    Kind.CATEGORIES: (Kind.SPLIT,),
    Kind.CALIBRATE: (Kind.DEMO, Kind.READ, Kind.CATEGORIES, Kind.SPLIT),
    Kind.EVALUATE: (Kind.TRAIN, Kind.CALIBRATE, Kind.ANALYSE),  # these decide which model is scored
}
"""For each kind of job, the kinds that it waits for while its subject has one active."""


def must_wait(job: Job) -> bool:
    may_wait = job.kind == Kind.READ or job.kind in WAITS_FOR
    return may_wait and job.id in held_back(active_jobs(job.subject_id))


def held_back(jobs: Sequence[Job]) -> set[str]:
    """Return the ids of those of a subject's active jobs that must wait for another."""
    kinds = {job.kind for job in jobs}
    held = {job.id for job in jobs if kinds.intersection(WAITS_FOR.get(job.kind, ()))}
    readings = [job for job in jobs if job.kind == Kind.READ]
    if len(readings) > 1:
        later = _later_readings(readings[0].subject_id, {job.recording_id for job in readings})
        held |= {job.id for job in readings if job.recording_id in later}
    return held


def _later_readings(subject_id: str, unread: set[str | None]) -> set[str]:
    """Return the recordings that wait for one whose reading may change the subject's likeness.

    Otherwise which face is followed would depend on how many workers there are. Calibration and
    what was confirmed go first and in turn, since each of those may cast doubt on the others.
    """
    is_other = ~Recording.segments.any() & ~Recording.confirmed
    query = select(Recording.id, is_other.label("is_other"))
    query = query.where(Recording.subject_id == subject_id)
    rows = db.session.execute(query.order_by(is_other, Recording.created_at))
    line = [row for row in rows if row.id in unread]
    if line and line[0].is_other and own_recordings(db.session.get_one(Subject, subject_id)):
        return set()
    return {row.id for row in line[1:]}


def advance(subject: Subject) -> None:
    """Add the jobs that are due. Call it in the transaction that changes a subject's recordings."""
    calibration = {recording.id for recording in recordings_of(subject) if recording.segments}
    jobs = active_jobs(subject.id, Kind.DEMO, Kind.READ, Kind.CALIBRATE)
    # Categories need not wait for the reading of a long film.
    if not any(job.recording_id in (None, *calibration) for job in jobs) and needs_finding(subject):
        add_job(Kind.CATEGORIES, subject.id)
    adopt_if_little_changes(subject)
    queue_analyses(subject)
    clear_downloads(subject)


def follow_up(ended: Job) -> None:
    """Queue or wake the jobs that follow one that has ended.

    Call it in the transaction that ends the job, so that the next step cannot be lost. The subject
    must be locked, so that when two jobs end together, one of them sees that both have ended.
    """
    if ended.kind == Kind.RESULTS:
        return  # it changes no subject, and a new revision would outdate its own work
    if ended.kind == Kind.DOWNLOAD:  # which changes no subject either
        clear_downloads(db.session.get_one(Subject, ended.subject_id))
        return
    if ended.kind in (Kind.READ, Kind.PREVIEW):
        clear_leftovers(db.session.get_one(Recording, ended.recording_id), Kind(ended.kind))
    # Advance after success, and after a failed reading, which frees the others to go on. After any
    # other failure the same job would be queued and fail again.
    if ended.kind in (Kind.DEMO, Kind.READ) or ended.state == State.DONE:
        begin_change(ended.subject_id)
        advance(db.session.get_one(Subject, ended.subject_id))
    for job in active_jobs(ended.subject_id):
        if ended.kind in WAITS_FOR.get(job.kind, ()) and not must_wait(job):
            announce(job)


@dataclass(frozen=True)
class Step:
    """What a person should do next for a subject, with the link that leads there."""

    name: str
    text: str
    action: str
    url: str


@dataclass(frozen=True)
class Stage:
    """A subject's status, open jobs and next step."""

    status: Status
    jobs: list[Job]  # under way
    setbacks: list[Job]  # failed or cancelled, and not replaced since
    step: Step


def stage_of(subject: Subject) -> Stage:
    return stages_of([subject])[0]


def stages_of(subjects: Sequence[Subject]) -> list[Stage]:
    jobs_of, stages = open_jobs(subjects), []
    for subject in subjects:
        status, own = status_of(subject), jobs_of[subject.id]
        jobs = [job for job in own if job.is_active]
        setbacks = [job for job in own if job.has_stopped]
        stages.append(Stage(status, jobs, setbacks, _next_step(subject, status, jobs)))
    return stages


def _next_step(subject: Subject, status: Status, jobs: list[Job]) -> Step:
    def step(name: str, text: str, action: str, endpoint: str) -> Step:
        return Step(name, text, action, url_for(endpoint, subject_id=subject.id))

    if jobs:
        text = f"{jobs[0].title}…" + (f" ({len(jobs)} jobs)" if jobs[1:] else "")
        page = (
            "analyses.index"
            if status.model_id or (status.for_analysis and not status.has_calibration)
            else "recordings.index"
        )
        return step("wait", text, "Watch", page)
    if status.model_status == ModelStatus.WAITING:
        return step("decide", "A new model waits for your choice", "Compare", "retraining.index")
    if not status.has_calibration and status.outdated:
        return step("record", "Needs calibration", "Add recordings", "recordings.index")
    if status.outdated:
        return step("find", "Recordings have changed", "Find categories again", "labelling.index")
    if status.for_analysis and not (status.has_calibration or status.model_id):
        text = f"{counted(status.for_analysis, 'recording')}, for measures only"
        return step("measured", text, "See the measures", "analyses.index")
    if status.is_single or not (status.categories or status.model_id):
        return step("record", "Needs calibration", "Add recordings", "recordings.index")
    if status.disputed and status.is_only_disputed:
        url = url_for("raters.agreement", study_id=subject.study_id)
        return Step("settle", counted(status.disputed, "disagreement"), "Settle", url)
    if status.unlabelled:
        text = f"{counted(status.unlabelled, 'category', 'categories')} to label"
        return step("label", text, "Label the categories", "labelling.index")
    if not status.model_follows_labels:
        text = "Labels have changed" if status.model_id else "Labelled"
        return step("train", text, "Review and train", "labelling.index")
    if not status.for_analysis:
        return step("analyse", "Trained", "Analyse new video", "analyses.index")
    part = f"{status.analysed} of " if status.analysed < status.for_analysis else ""
    text = f"{part}{counted(status.for_analysis, 'recording')} analysed"
    return step("done", text, "See the analyses", "analyses.index")
