"""Training a model in a job, and opening a stored one for use."""

from dataclasses import asdict, replace
from importlib.metadata import version

import numpy as np
from sqlalchemy import func, select

from engine import archive
from engine.errors import InputError
from engine.model import Recognisers
from engine.presets import DEFAULT_PRESET, DEFAULT_SEED, PRESETS
from engine.types import part_of
from femap import training
from femap.calibration import load_calibration
from femap.held_calibration import HeldCalibration
from femap.model import Model, TrainedCategory
from webapp.database import db
from webapp.jobs.run import Run
from webapp.labelling import service as labelling
from webapp.labelling.editing import Editor
from webapp.labelling.finding import find_again
from webapp.labelling.models import Category, Tree
from webapp.labelling.nodes import frame_numbers, segments_of, space_of, with_images
from webapp.measures.service import cached_rest_for
from webapp.recordings.calibration import recordings_in
from webapp.recordings.people import subject_likeness
from webapp.subjects.models import Subject
from webapp.subjects.service import begin_change
from webapp.training.models import ModelStatus, StoredCategory, StoredModel
from webapp.training.service import latest_model, trainable_tree, trained_model


def open_model(stored: StoredModel) -> Model:
    if not stored.is_runnable:
        raise InputError(f"Model {stored.number} must be trained again for this version.")
    return Model(
        recognisers=Recognisers.from_arrays(archive.unpack(stored.arrays)),
        trained_categories=[
            TrainedCategory(
                name=c["name"], label=c["label"], frames=c["frames"], amplitude=c["amplitude"]
            )
            for c in stored.categories
        ],
        images=archive.unpack(stored.map_arrays, "pictures")["pictures"],
        preset=stored.preset,
        seed=stored.seed,
        checksums=sorted(stored.checksums.values()),
        subject=stored.subject.code,
        likeness=subject_likeness(stored.subject),
        rest=cached_rest_for(stored.subject),
    )


def portable_model(stored: StoredModel) -> Model:
    """Open a model with its calibration, to be saved as a file. Excluded frames are left out."""
    model, own = open_model(stored), [category for category, _ in categories_of(stored)]
    tree = own[0].tree
    numbers = frame_numbers(segments := segments_of(tree))
    # Take the weights from the model: after an upgrade, the tree's are in an older feature space.
    weights = np.split(model.recognisers.femap.representatives, len(own))
    categories = [
        replace(with_images(category).among(numbers), weights=five)
        for category, five in zip(own, weights, strict=True)
    ]
    in_tree, in_model = (
        np.concatenate([with_images(category).among(numbers).frames for category in some])
        for some in (tree.categories, own)
    )
    return replace(
        model, held=HeldCalibration.of(segments, categories, np.setdiff1d(in_tree, in_model))
    )


def train(subject: Subject, seed: int | None, run: Run, ask: bool = True) -> None:
    """Train a model on the labels as they are now. Later changes only make it stale.

    With `ask`, the model is not used until it has been compared with the present results.
    """
    begin_change(subject.id)  # so that no removal strips the tree while it is read
    tree = trainable_tree(subject)
    kept = [(category, str(category.label)) for category in tree.kept]
    model = _fit(tree, kept, tree.seed if seed is None else seed, run)
    model.status = ModelStatus.WAITING if ask else ModelStatus.ADOPTED
    _add(model, tree)


def runnable_model(subject: Subject, run: Run) -> StoredModel:
    """Return the model that the job names, or else the one in use.

    If an earlier version made the model in use, it is first trained again from its labels.
    """
    named = db.session.get(StoredModel, run.job.options.get("model", ""))
    if named and named.is_runnable:
        return named
    while not (old := trained_model(subject)).is_runnable:
        kept = categories_of(old)
        tree = kept[0][0].tree
        new = _fit(tree, kept, old.seed, run)
        new.upgraded_from = old.origin
        if latest_model(subject) is old:  # otherwise another job has upgraded it first
            _add(new, tree)
        run.stage("Starting", 0, 0)  # commit, so the model stays even if the job fails
    return old


def categories_of(model: StoredModel) -> list[tuple[Category, str]]:
    """Return a model's categories, each with the label that it had at training."""
    found = []
    for trained in model.categories:
        category = db.session.get(Category, trained["id"])
        if category is None:
            raise InputError("This model's categories have been replaced. Train again first.")
        found.append((category, trained["label"]))
    return found


def _fit(tree: Tree, labelled: list[tuple[Category, str]], seed: int, run: Run) -> StoredModel:
    """Train a model on the labelled categories, and return its row with the subject locked."""
    preset = PRESETS[tree.preset]
    row = StoredModel(
        subject_id=tree.subject_id,
        preset=tree.preset,
        seed=seed,
        settings=asdict(preset),
        version=version("femap-lab"),
        sources=tree.sources,
        checksums={id_: r.checksum for id_, r in recordings_in(tree.sources).items()},
        categories=[
            StoredCategory(id=c.id, name=c.name, label=label, frames=c.frame_count, amplitude=None)
            for c, label in labelled
        ],
    )
    categories, labels = [with_images(c) for c, _ in labelled], [label for _, label in labelled]
    space, segments, tree_seed = space_of(tree), segments_of(tree), tree.seed

    progress = run.stage("Training the FEMap and the SVM")
    calibration, numbers = load_calibration(segments), frame_numbers(segments)
    categories = [category.among(numbers) for category in categories]
    if space is None:
        relearning, progress = part_of(progress, 0, 2), part_of(progress, 1, 2)
        space, categories = training.relearn_space(
            calibration, categories, preset, tree_seed, relearning
        )
    kept = list(zip(categories, labels, strict=True))
    model = training.train(calibration, space, kept, preset, seed, progress)

    for stored, trained in zip(row.categories, model.trained_categories, strict=True):
        stored["amplitude"] = trained["amplitude"]
    row.labels, row.cells = model.labels, model.recognisers.femap.categories.tolist()
    row.arrays = archive.pack(model.recognisers.to_arrays())
    row.map_arrays = archive.pack(model.map_arrays)
    begin_change(row.subject_id)
    if tree.is_withdrawn:
        raise InputError("A recording that it learnt from was removed, so the model was not kept.")
    return row


def _add(model: StoredModel, tree: Tree) -> None:
    last = (
        db.session.scalar(select(func.max(column)).filter_by(subject_id=model.subject_id)) or 0
        for column in (StoredModel.number, Tree.last_model)
    )
    model.number = tree.last_model = max(last) + 1
    db.session.add(model)


def calibrate(subject: Subject, run: Run) -> None:
    """Find a subject's categories if needed and train a model, as the job's options say."""
    options = run.job.options
    tree = _settle_tree(subject, options["preset"], options["seed"], options["again"], run)
    if options["accept"]:
        Editor(tree, None).accept_suggestions()
    run.stage("Training")  # commit the categories and labels, even if training is refused
    if len(tree.categories) > 1 and tree.unlabelled and not tree.unsettled:
        raise InputError(_how_to_label(tree, options["accept"]))
    train(subject, options["seed"], run, options.get("ask", False))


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
    names = ", ".join(category.name for category in tree.unlabelled)
    if accepted:
        return f"There is no suggestion for {names}. Label or exclude them in the browser."
    return f"{names}: no label yet. Label them in the browser, or pass --accept-suggestions."
