"""How far a subject has come, and the one thing to do next."""

from collections.abc import Sequence
from dataclasses import dataclass

from flask import url_for

from webapp.jobs.kinds import KINDS
from webapp.jobs.models import Job
from webapp.jobs.service import active_jobs, latest_job
from webapp.labelling.models import Tree
from webapp.labelling.service import current_tree
from webapp.messages import counted
from webapp.recordings.calibration import current_sources
from webapp.subjects.models import Subject
from webapp.training.models import Model
from webapp.training.service import follows_labels, latest_model


@dataclass(frozen=True)
class Step:
    name: str
    status: str
    action: str
    url: str


@dataclass(frozen=True)
class Stage:
    jobs: Sequence[Job]
    setback: Job | None  # the subject's last search or training, if it ended without a result
    tree: Tree | None
    outdated: bool
    model: Model | None
    step: Step


def stage_of(subject: Subject) -> Stage:
    jobs = [job for job in active_jobs(subject.id) if job.kind != "preview"]
    tree, model = current_tree(subject), latest_model(subject)
    outdated = bool(tree and tree.sources != current_sources(subject))
    last = (latest_job(kind, subject.id) for kind in ("demo", "categories", "train", "calibrate"))
    setback = max(filter(None, last), key=lambda job: job.created_at, default=None)
    setback = setback if setback and setback.has_stopped else None
    step = _next_step(subject, jobs, tree, outdated, model)
    return Stage(jobs, setback, tree, outdated, model, step)


def _next_step(
    subject: Subject, jobs: Sequence[Job], tree: Tree | None, outdated: bool, model: Model | None
) -> Step:
    def step(name: str, status: str, action: str, endpoint: str) -> Step:
        return Step(name, status, action, url_for(endpoint, subject_id=subject.id))

    if jobs:
        return step("wait", f"{KINDS[jobs[0].kind].title}…", "Watch", "recordings.index")
    if tree is None or len(tree.categories) == 1:
        return step("record", "Needs calibration", "Add recordings", "recordings.index")
    if outdated:
        return step("find", "Recordings have changed", "Find categories again", "labelling.index")
    if waiting := len(tree.unlabelled):
        status = f"{counted(waiting, 'category', 'categories')} to label"
        return step("label", status, "Label the categories", "labelling.index")
    if model is None or not follows_labels(model, tree):
        status = "Labels have changed" if model else "Labelled"
        return step("train", status, "Review and train", "labelling.index")
    return step("use", "Trained", "See the FEMap", "training.latest")
