"""Taking one step for every subject of a study that is ready for it."""

from collections.abc import Callable
from dataclasses import dataclass

from engine.errors import InputError
from webapp.database import db
from webapp.evaluations.service import request_evaluation
from webapp.labelling.editing import Editor
from webapp.labelling.service import current_tree, request_categories
from webapp.steps import Stage, stages_of
from webapp.studies.models import Study
from webapp.subjects.models import Subject
from webapp.subjects.service import subjects_of
from webapp.training.service import request_training


@dataclass(frozen=True)
class Action:
    title: str
    applies_to: Callable[[Stage], bool]
    take: Callable[[Subject], object]


def _find_again(subject: Subject) -> None:
    if tree := current_tree(subject):
        request_categories(subject, tree.preset, tree.seed)


def _accept_and_train(subject: Subject) -> None:
    if tree := current_tree(subject):
        Editor(tree, None).accept_suggestions()
        db.session.commit()  # they stay, even if some category has none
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
        lambda stage: stage.step.name in ("analyse", "done") and stage.status.accuracy is None,
        request_evaluation,
    ),
}


def take_for_all(study: Study, action: Action) -> list[str]:
    """Returns a message for each subject that could not take the step."""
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
