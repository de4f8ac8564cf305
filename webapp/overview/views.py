"""The pages that look across studies and subjects, and steps taken for all subjects at once."""

from collections.abc import Callable
from dataclasses import dataclass

from flask import Blueprint, redirect, render_template, url_for
from flask.typing import ResponseReturnValue

from engine.errors import InputError
from webapp.accounts.guard import current_account
from webapp.database import db
from webapp.evaluations.service import request_evaluation
from webapp.imports.demo import has_real_subjects, start_demo
from webapp.labelling.editing import Editor
from webapp.labelling.service import current_tree, request_categories
from webapp.pages import back, flash_problems
from webapp.status import status_of
from webapp.steps import Stage, stage_of, stages_of
from webapp.studies.access import load, not_found
from webapp.studies.models import Role, Study
from webapp.studies.service import palette, role_of, studies_of
from webapp.subjects.models import Subject
from webapp.subjects.service import subjects_of
from webapp.training.service import request_training

blueprint = Blueprint("overview", __name__)
blueprint.add_app_template_global(stage_of)


@blueprint.get("/")
def home() -> ResponseReturnValue:
    match studies_of(current_account()):
        case []:
            return render_template("overview/welcome.html")
        case [only]:
            return redirect(url_for(".study", study_id=only.id))
    return redirect(url_for(".studies"))


@blueprint.get("/studies")
def studies() -> ResponseReturnValue:
    sizes = {study: len(subjects_of(study)) for study in studies_of(current_account())}
    return render_template("overview/studies.html", sizes=sizes)


@blueprint.post("/demo")
def demo() -> ResponseReturnValue:
    subject = start_demo(current_account())
    return redirect(url_for("recordings.index", subject_id=subject.id), 303)


@blueprint.get("/studies/<study_id>")
def study(study_id: str) -> ResponseReturnValue:
    study = load(Study, study_id, Role.RATER)
    if role_of(current_account(), study) == Role.RATER:
        return redirect(url_for("raters.queue", study_id=study.id))
    subjects = subjects_of(study)
    stages = stages_of(subjects)
    return render_template(
        "overview/study.html",
        study=study,
        is_demo=bool(subjects) and not has_real_subjects(study),
        rows=list(zip(subjects, stages, strict=True)),
        actions=[(name, a.title, sum(map(a.applies_to, stages))) for name, a in ACTIONS.items()],
    )


@blueprint.post("/studies/<study_id>/all/<action>")
def act(study_id: str, action: str) -> ResponseReturnValue:
    study = load(Study, study_id)
    flash_problems(take_for_all(study, ACTIONS.get(action) or not_found()))
    return back()


@blueprint.get("/studies/<study_id>/gallery")
def gallery(study_id: str) -> ResponseReturnValue:
    study = load(Study, study_id)
    statuses = ((subject, status_of(subject)) for subject in subjects_of(study))
    maps = [(subject, status) for subject, status in statuses if status.model_id]
    return render_template("overview/gallery.html", study=study, maps=maps, palette=palette(study))


@dataclass(frozen=True)
class Action:
    """A step that can be taken for all of a study's subjects at once."""

    title: str
    applies_to: Callable[[Stage], bool]
    take: Callable[[Subject], object]


def _find_again(subject: Subject) -> None:
    if tree := current_tree(subject):
        request_categories(subject, tree.preset, tree.seed)


def _accept_and_train(subject: Subject) -> None:
    if tree := current_tree(subject):
        Editor(tree, None).accept_suggestions()
        db.session.commit()  # keep the labels, even if training is refused
    request_training(subject)


ACTIONS = {
    "find": Action("Find categories again", lambda stage: stage.step.name == "find", _find_again),
    "accept": Action(
        "Accept suggestions and train", lambda stage: stage.step.name == "label", _accept_and_train
    ),
    "train": Action(
        "Train",
        lambda stage: stage.step.name == "train",
        request_training,
    ),
    "evaluate": Action(
        "Evaluate",
        lambda stage: stage.step.name in ("analyse", "done") and not stage.status.is_evaluated,
        request_evaluation,
    ),
}


def take_for_all(study: Study, action: Action) -> list[str]:
    """Apply an action to every subject that it suits, and return a message for each failure."""
    subjects, problems = subjects_of(study), []
    for subject, stage in zip(subjects, stages_of(subjects), strict=True):
        if action.applies_to(stage):
            try:
                action.take(subject)
                db.session.commit()
            except InputError as error:
                db.session.rollback()
                problems.append(f"{subject.code}: {error}")
    return problems
