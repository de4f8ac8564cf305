"""The job that cuts a category in two."""

from engine import archive
from engine.categories import split_category
from engine.errors import InputError
from engine.features.space import FeatureSpace
from engine.presets import PRESETS
from webapp.database import db
from webapp.jobs.run import Mendable, Run
from webapp.labelling.editing import Editor
from webapp.labelling.models import Category
from webapp.labelling.nodes import categories_from
from webapp.labelling.service import check_splittable, current_tree, lock_tree
from webapp.recordings.calibration import load_calibration
from webapp.subjects.models import Subject
from webapp.subjects.service import lock_subject


def split(subject: Subject, run: Run) -> None:
    """A refusal becomes a notice on the Categories page, since trying again would not help."""
    options = run.job.options
    try:
        category = db.session.get(Category, options["category"])
        if category is None:
            raise InputError("The categories were found again in the meantime.")
        halves = _halves(category, run)
        lock_tree(category.tree, category)
        check_splittable(category)
        Editor(category.tree, options["rater"]).finish_split(category, halves, run.job.created_at)
    except Mendable:
        raise
    except InputError as error:
        db.session.rollback()
        lock_subject(subject.id)
        if tree := current_tree(subject):
            tree.notices = [*tree.notices, f"{options['name']} was not split. {error}"]


def _halves(category: Category, run: Run) -> list[Category]:
    tree = category.tree
    packed_space, frames = tree.space, category.arrays["frames"]
    db.session.refresh(tree, ["is_withdrawn"])
    check_splittable(category)
    calibration = load_calibration(tree.sources)
    space = FeatureSpace.from_arrays(archive.unpack(packed_space))
    run.stage(f"Splitting {category.name}")
    nodes = split_category(calibration, space, frames, PRESETS[tree.preset], tree.seed)
    placed = [
        (node, category.path + turn, category.name + mark)
        for node, turn, mark in zip(nodes, "01", "ab", strict=True)
    ]
    halves = categories_from(placed, calibration, tree.sources)
    for half in halves:
        half.suggestion = half.suggestion or category.label
    return halves
