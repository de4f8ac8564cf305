"""The job that cuts a category in two."""

from engine import archive
from engine.categories import find_categories, split_category
from engine.errors import InputError
from engine.presets import PRESETS
from femap.calibration import load_calibration
from femap.face_store import DamagedFaces
from webapp.database import db
from webapp.jobs.run import Run
from webapp.labelling.editing import Editor
from webapp.labelling.models import Category
from webapp.labelling.nodes import (
    categories_from,
    describe,
    frame_numbers,
    segments_of,
    space_of,
    with_images,
)
from webapp.labelling.service import check_splittable, current_tree, lock_tree
from webapp.measures.service import rest_for
from webapp.subjects.models import Subject
from webapp.subjects.service import begin_change


def split(subject: Subject, run: Run) -> None:
    """Split the job's category. A refusal becomes a notice, since a retry would not help."""
    options = run.job.options
    try:
        category = db.session.get(Category, options["category"])
        if category is None:
            raise InputError("The categories were found again in the meantime.")
        halves = _halves(category, run)
        lock_tree(category.tree, category)
        check_splittable(category)
        Editor(category.tree, options["rater"]).finish_split(category, halves, run.job.created_at)
    except DamagedFaces:
        raise
    except InputError as error:
        db.session.rollback()
        begin_change(subject.id)
        if tree := current_tree(subject):
            if card := next((c for c in tree.categories if c.id == options["category"]), None):
                card.add_note(f"It was not split. {error}")
            else:
                tree.notices = [*tree.notices, f"A category was not split. {error}"]


def _halves(category: Category, run: Run) -> list[Category]:
    tree = category.tree
    db.session.refresh(tree, ["is_withdrawn", "space"])
    check_splittable(category)
    whole, preset = with_images(category), PRESETS[tree.preset]
    space, segments = space_of(tree), segments_of(tree)
    others = [with_images(other) for other in tree.categories if other is not category]
    rest = rest_for(tree.subject)
    run.stage(f"Splitting {category.name}")
    calibration, numbers = load_calibration(segments), frame_numbers(segments)
    space = space or find_categories(calibration, preset, tree.seed)[0]
    nodes = split_category(calibration, space, whole.among(numbers).frames, preset, tree.seed)
    placed = [
        (node, category.path + turn, category.name + mark)
        for node, turn, mark in zip(nodes, "01", "ab", strict=True)
    ]
    halves = categories_from(placed, calibration, tree.sources, segments)
    for half in halves:
        half.suggestion = half.suggestion or category.label
    found = (other.among(numbers).frames for other in others)
    describe(halves, calibration, rest, [frames for frames in found if len(frames)])
    for half, node in zip(halves, nodes, strict=True):
        half.packed = archive.pack(half.arrays | {"frames": numbers[node.frames]})
    return halves
