"""How far a subject has come, what is under way, and the one thing to do next."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

from flask import url_for
from sqlalchemy import exists, select
from sqlalchemy.orm import aliased

from webapp.database import db
from webapp.jobs.kinds import KINDS
from webapp.jobs.models import Job, State
from webapp.messages import counted
from webapp.subjects.models import Subject
from webapp.workflows.standing import Standing, standing_of


@dataclass(frozen=True)
class Step:
    name: str
    status: str
    action: str
    url: str


@dataclass(frozen=True)
class Stage:
    standing: Standing
    jobs: list[Job]  # under way
    setbacks: list[Job]  # ended without a result, with nothing done in their place since
    step: Step


def stage_of(subject: Subject) -> Stage:
    return stages_of([subject])[0]


def stages_of(subjects: Sequence[Subject]) -> list[Stage]:
    open_jobs = defaultdict(list)
    for job in _open_jobs([subject.id for subject in subjects]):
        open_jobs[job.subject_id].append(job)
    stages = []
    for subject in subjects:
        standing, own = standing_of(subject), open_jobs[subject.id]
        jobs = [job for job in own if job.is_active]
        setbacks = [job for job in own if job.has_stopped]
        stages.append(Stage(standing, jobs, setbacks, _next_step(subject, standing, jobs)))
    return stages


def _open_jobs(subject_ids: list[str]) -> Sequence[Job]:
    later = aliased(Job)
    overtaken = exists().where(
        later.subject_id == Job.subject_id,
        later.recording_id.is_not_distinct_from(Job.recording_id),
        later.kind.not_in(("preview", "split")),
        later.created_at > Job.created_at,
        Job.finished_at.is_not(None),
    )
    query = select(Job).where(
        Job.subject_id.in_(subject_ids), Job.kind != "preview", Job.state != State.DONE, ~overtaken
    )
    return db.session.scalars(query.order_by(Job.created_at)).all()


def _next_step(subject: Subject, standing: Standing, jobs: list[Job]) -> Step:
    def step(name: str, status: str, action: str, endpoint: str) -> Step:
        return Step(name, status, action, url_for(endpoint, subject_id=subject.id))

    if jobs:
        status = f"{KINDS[jobs[0].kind].title}…" + (f" ({len(jobs)} jobs)" if jobs[1:] else "")
        page = "analyses.index" if standing.model_id else "recordings.index"
        return step("wait", status, "Watch", page)
    if not standing.has_calibration and standing.outdated:
        return step("record", "Needs calibration", "Add recordings", "recordings.index")
    if standing.outdated:
        return step("find", "Recordings have changed", "Find categories again", "labelling.index")
    if standing.is_single or not (standing.categories or standing.model_id):
        return step("record", "Needs calibration", "Add recordings", "recordings.index")
    if standing.disputed and standing.disputed == standing.unlabelled:
        url = url_for("raters.agreement", study_id=subject.study_id)
        return Step("settle", counted(standing.disputed, "disagreement"), "Settle", url)
    if standing.unlabelled:
        status = f"{counted(standing.unlabelled, 'category', 'categories')} to label"
        return step("label", status, "Label the categories", "labelling.index")
    if not standing.model_follows_labels:
        status = "Labels have changed" if standing.model_id else "Labelled"
        return step("train", status, "Review and train", "labelling.index")
    if not standing.for_analysis:
        return step("analyse", "Trained", "Analyse new video", "analyses.index")
    part = f"{standing.analysed} of " if standing.analysed < standing.for_analysis else ""
    status = f"{part}{counted(standing.for_analysis, 'recording')} analysed"
    return step("done", status, "See the analyses", "analyses.index")
