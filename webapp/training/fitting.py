"""Between a model's row and the engine: training one, and opening one for use."""

from dataclasses import asdict
from importlib.metadata import version

import numpy as np
from sqlalchemy import func, select

from engine import archive
from engine.errors import InputError
from engine.features.space import FeatureSpace
from engine.model import LabelledCategory, Recognisers, train_model
from engine.presets import PRESETS
from webapp.database import db
from webapp.jobs.run import Run
from webapp.labelling.models import Tree
from webapp.recordings.calibration import load_calibration, recordings_in
from webapp.subjects.models import Subject
from webapp.subjects.service import lock_subject
from webapp.training.models import Model, TrainedCategory
from webapp.training.service import trainable_tree


def recognisers_of(model: Model) -> Recognisers:
    return Recognisers.from_arrays(archive.unpack(model.arrays))


def _labelled_categories(tree: Tree) -> list[LabelledCategory]:
    return [
        LabelledCategory(c.name, c.label, c.arrays["frames"], c.arrays["weights"])
        for c in tree.kept
        if c.label
    ]


def train(subject: Subject, seed: int | None, run: Run) -> None:
    """Train on the labels as they are now. Later changes only make the model stale."""
    lock_subject(subject.id)  # while the tree is read, which a removal would strip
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
    categories = _labelled_categories(tree)
    pictures = np.concatenate([category.arrays["pictures"] for category, _ in kept])
    space = FeatureSpace.from_arrays(archive.unpack(tree.space))
    run.stage("Training the FEMap and the SVM", 0, 0)
    calibration = load_calibration(tree.sources)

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
    if tree.is_withdrawn:
        raise InputError("A recording that it learnt from was removed, so the model was not kept.")
    last = (
        db.session.scalar(select(func.max(Model.number)).filter_by(subject_id=subject.id)),
        db.session.scalar(select(func.max(Tree.last_model)).filter_by(subject_id=subject.id)),
    )
    row.number = tree.last_model = max(number or 0 for number in last) + 1
    db.session.add(row)
