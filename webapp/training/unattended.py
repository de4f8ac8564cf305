"""From recordings to a model with nobody at the screen, as the command line asks for it."""

from engine.errors import InputError
from engine.presets import DEFAULT_PRESET, DEFAULT_SEED
from webapp.database import db
from webapp.jobs.run import Run
from webapp.labelling import service as labelling
from webapp.labelling.editing import Editor
from webapp.labelling.finding import find_again
from webapp.labelling.models import Tree
from webapp.subjects.models import Subject
from webapp.training.fitting import train


def calibrate(subject: Subject, run: Run) -> None:
    options = run.job.options
    tree = _settle_tree(subject, options["preset"], options["seed"], options["again"], run)
    if options["accept"]:
        Editor(tree, None).accept_suggestions()
    run.stage("Training")  # what was found and accepted stays, even if training is refused
    if len(tree.categories) > 1 and tree.unlabelled:
        raise InputError(_how_to_label(tree, options["accept"]))
    train(subject, options["seed"], run)


def _settle_tree(
    subject: Subject, preset: str | None, seed: int | None, again: bool, run: Run
) -> Tree:
    trees = labelling.trees_of(subject)
    preset = preset or (trees[0].preset if trees else DEFAULT_PRESET)
    tree = next((tree for tree in trees if tree.preset == preset), None)
    if seed is None:
        seed = tree.seed if tree else DEFAULT_SEED
    if tree and not again:
        outdated, edited = labelling.is_outdated(tree), labelling.has_manual_work(tree)
        if outdated and edited:
            raise InputError(
                "The recordings have changed since the categories were edited. Find them again, "
                "on the Categories page or with --find-again; the edits carry over."
            )
        if edited or not (outdated or tree.seed != seed):
            labelling.choose_tree(tree)
            return tree
    tree = find_again(subject, preset, seed, run)
    if tree is None:
        raise InputError(labelling.NO_CALIBRATION)
    db.session.flush()
    return tree


def _how_to_label(tree: Tree, accepted: bool) -> str:
    if disputed := ", ".join(c.name for c in tree.unlabelled if c.is_disputed):
        return f"The raters disagree on {disputed}. Settle that on the Agreement page."
    names = ", ".join(category.name for category in tree.unlabelled)
    if accepted:
        return f"There is no suggestion for {names}. Label or exclude them in the browser."
    return f"{names}: no label yet. Label them in the browser, or pass --accept-suggestions."
