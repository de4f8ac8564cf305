"""Finding a subject's categories."""

from engine import archive
from engine.categories import find_categories
from engine.errors import InputError
from engine.presets import PRESETS
from webapp.database import db
from webapp.jobs.run import Run
from webapp.labelling.carry_over import carry_over
from webapp.labelling.choices import DEFAULT_PRESET, DEFAULT_SEED
from webapp.labelling.models import Tree
from webapp.labelling.nodes import categories_from, named_nodes
from webapp.labelling.service import current_tree, has_manual_work, needs_finding
from webapp.recordings.calibration import current_sources, load_calibration
from webapp.subjects.models import Subject
from webapp.subjects.service import lock_subject


def refresh_categories(subject: Subject, run: Run) -> None:
    """Follow a change of recordings, but never at the cost of manual work."""
    if needs_finding(subject):
        old = current_tree(subject)
        preset, seed = (old.preset, old.seed) if old else (DEFAULT_PRESET, DEFAULT_SEED)
        tree = _grow(subject, preset, seed, run)
        lock_subject(subject.id)
        # Someone may have begun to edit, or another job may have got there, in the meantime.
        if needs_finding(subject) and current_tree(subject) is old:
            _install(subject, tree)


def find_again(subject: Subject, preset: str, seed: int, run: Run) -> Tree:
    tree = _grow(subject, preset, seed, run)
    lock_subject(subject.id)
    _install(subject, tree)
    return tree


def _grow(subject: Subject, preset: str, seed: int, run: Run) -> Tree:
    sources = current_sources(subject)
    if not sources:
        raise InputError("There is no calibration recording with a face yet.")
    calibration = load_calibration(sources)
    progress = run.stage("Finding categories", 0, 0.9)
    space, root = find_categories(calibration, PRESETS[preset], seed, progress)
    run.stage("Drawing the representative images", 0.9)
    return Tree(
        subject_id=subject.id,
        preset=preset,
        seed=seed,
        sources=sources,
        space=archive.pack(space.to_arrays()),
        frame_index=archive.pack({"source": calibration.segment_of, "tick": calibration.ticks}),
        nodes=categories_from(named_nodes(root), calibration, sources),
    )


def _install(subject: Subject, tree: Tree) -> None:
    if old := current_tree(subject):
        carry_over(old, tree)
        if not any(node.labels for node in old.nodes) and not has_manual_work(old):
            db.session.delete(old)
    db.session.add(tree)
