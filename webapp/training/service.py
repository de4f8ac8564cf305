"""Training a model on a subject's labelled categories."""

from collections.abc import Sequence
from dataclasses import asdict
from importlib.metadata import version

import numpy as np
from sqlalchemy import func, select

from engine import archive
from engine.errors import InputError
from engine.features.space import FeatureSpace
from engine.model import LabelledCategory, train_model
from engine.model import Model as Recognisers
from engine.presets import PRESETS
from webapp.database import db
from webapp.jobs.models import Job
from webapp.jobs.run import Run
from webapp.jobs.service import add_job
from webapp.labelling.models import Tree
from webapp.labelling.service import current_tree
from webapp.recordings.calibration import current_sources, load_calibration, recordings_in
from webapp.subjects.models import Subject
from webapp.subjects.service import lock_subject
from webapp.training.models import Model, TrainedCategory


def models_of(subject: Subject) -> Sequence[Model]:
    """The latest first."""
    query = select(Model).filter_by(subject_id=subject.id).order_by(Model.number.desc())
    return db.session.scalars(query).all()


def latest_model(subject: Subject) -> Model | None:
    query = select(Model).filter_by(subject_id=subject.id).order_by(Model.number.desc())
    return db.session.scalar(query.limit(1))


def recognisers_of(model: Model) -> Recognisers:
    return Recognisers.from_arrays(archive.unpack(model.arrays))


def follows_labels(model: Model, tree: Tree) -> bool:
    return [(c["id"], c["label"]) for c in model.categories] == [(c.id, c.label) for c in tree.kept]


def is_stale(model: Model) -> bool:
    """Whether labels or recordings have changed since it was trained."""
    tree = current_tree(model.subject)
    return not (
        tree and follows_labels(model, tree) and model.sources == current_sources(model.subject)
    )


def trainable_tree(subject: Subject) -> Tree:
    tree = current_tree(subject)
    if tree is None:
        raise InputError("There are no categories yet. Add calibration recordings first.")
    if len(tree.categories) == 1:
        raise InputError(
            "Only one category was found: the face hardly changes in these recordings. "
            "Add recordings of other expressions."
        )
    if waiting := tree.unlabelled:
        names = ", ".join(category.name for category in waiting)
        raise InputError(f"Label or exclude every category first. Without a label: {names}.")
    if len({category.label for category in tree.kept}) < 2:
        raise InputError("A model needs at least two different labels.")
    return tree


def labelled_categories(tree: Tree) -> list[LabelledCategory]:
    return [
        LabelledCategory(c.name, c.label, c.arrays["frames"], c.arrays["weights"])
        for c in tree.kept
        if c.label
    ]


def request_training(subject: Subject, seed: int | None = None) -> Job:
    trainable_tree(subject)
    job = add_job("train", subject.id, seed=seed)
    db.session.commit()
    return job


def train(subject: Subject, seed: int | None, run: Run) -> None:
    """Train on the labels as they are now. Later changes only make the model stale."""
    tree = trainable_tree(subject)
    preset, seed = PRESETS[tree.preset], tree.seed if seed is None else seed
    kept = [(category, str(category.label)) for category in tree.kept]
    row = Model(
        subject_id=subject.id,
        preset=preset.name,
        seed=seed,
        settings=asdict(preset),
        version=version("femap-lab"),
        sources=tree.sources,
        checksums={id_: r.checksum for id_, r in recordings_in(tree.sources).items()},
        categories=[
            TrainedCategory(id=c.id, name=c.name, label=label, frames=c.frame_count)
            for c, label in kept
        ],
    )
    categories = labelled_categories(tree)
    pictures = np.concatenate([category.arrays["pictures"] for category, _ in kept])
    calibration = load_calibration(tree.sources)
    space = FeatureSpace.from_arrays(archive.unpack(tree.space))

    progress = run.stage("Training the FEMap and the SVM")
    model = train_model(calibration, space, categories, preset, seed, progress)

    femap = model.femap
    row.labels, row.cells = model.labels, femap.categories.tolist()
    row.arrays = archive.pack(model.to_arrays())
    row.map_arrays = archive.pack(
        {
            "blend": femap.blend,
            "mixture": femap.mixture,
            "u_matrix": femap.u_matrix,
            "pictures": pictures,
        }
    )
    lock_subject(subject.id)
    last = db.session.scalar(select(func.max(Model.number)).filter_by(subject_id=subject.id))
    row.number = (last or 0) + 1
    db.session.add(row)
