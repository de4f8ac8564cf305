"""Finding a subject's categories."""

from collections.abc import Callable

from engine import archive
from engine.categories import grow_tree
from engine.categories.decisions import apply_decisions
from engine.presets import DEFAULT_PRESET, DEFAULT_SEED, PRESETS
from femap.calibration import load_calibration, named_nodes
from webapp.database import db
from webapp.jobs.run import Run, Stopped
from webapp.labelling.carry_over import (
    carry_over,
    corrections_since,
    groups_of,
    origins_in,
    release,
    snapshot,
)
from webapp.labelling.models import Tree
from webapp.labelling.nodes import categories_from, describe
from webapp.labelling.service import current_tree, has_manual_work, needs_finding, reason_for
from webapp.measures.service import rest_for
from webapp.recordings.calibration import Source, current_sources, has_takes, stored_segments
from webapp.subjects.models import Subject
from webapp.subjects.service import begin_change


def refresh_categories(subject: Subject, run: Run) -> None:
    """Find categories again after a change of recordings, unless someone has edited them."""
    old = current_tree(subject)
    preset, seed = (old.preset, old.seed) if old else (DEFAULT_PRESET, DEFAULT_SEED)
    find_again(subject, preset, seed, run, wanted=lambda: needs_finding(subject))


def find_again(
    subject: Subject, preset: str, seed: int, run: Run, wanted: Callable[[], bool] = lambda: True
) -> Tree | None:
    """Find a subject's categories, starting over if the recordings change meanwhile.

    Return the new tree, or None if it is no longer wanted or there is no calibration.
    """
    while wanted() and (sources := current_sources(subject)):
        try:
            if tree := _find(subject, sources, preset, seed, run, wanted):
                return tree
        except Stopped:
            raise
        except Exception:
            # Files that vanish while they are read can fail in many ways.
            db.session.rollback()
            db.session.expire_all()
            if current_sources(subject) == sources:
                raise
    return None


def _find(
    subject: Subject,
    sources: list[Source],
    preset: str,
    seed: int,
    run: Run,
    wanted: Callable[[], bool],
) -> Tree | None:
    """Grow and store a tree. Return None if the recordings changed or it is no longer wanted."""
    segments, rest = stored_segments(sources), rest_for(subject)
    progress = run.stage("Finding categories", 0, 0.9)
    calibration = load_calibration(segments)
    trainer, root = grow_tree(calibration, PRESETS[preset], seed, progress)
    takes = {
        source["recording"]: [[int(start), int(end)] for start, end in own]
        for source, own in zip(sources, trainer.weak_labels.takes, strict=True)
        if has_takes(source)
    }
    while True:
        old = current_tree(subject)
        earlier, origins = snapshot(old), origins_in(old, sources, calibration)
        corrections = corrections_since(old, sources, takes, calibration)
        run.stage("Drawing the representative images", 0.9)
        shaped = apply_decisions(
            trainer, root, release(earlier, origins, corrections), groups_of(earlier)
        )
        tree = Tree(
            subject_id=subject.id,
            preset=preset,
            seed=seed,
            sources=sources,
            takes=takes,
            space=archive.pack(trainer.space.to_arrays()),
            frame_index=archive.pack({"source": calibration.segment_of, "tick": calibration.ticks}),
            nodes=categories_from(named_nodes(shaped), calibration, sources, segments),
        )
        describe(tree.categories, calibration, rest)
        begin_change(subject.id)
        if current_sources(subject) != sources or not wanted():
            return None
        if snapshot(current_tree(subject)) == earlier:
            _install(tree, old, *carry_over(earlier, origins, tree, corrections))
            return tree


def _install(tree: Tree, old: Tree | None, notices: list[str], carried: set[str]) -> None:
    tree.reason = reason_for(tree, old)
    lost = [n for n in (old.nodes if old else ()) if n.blind_ratings and n.id not in carried]
    tree.earlier_ratings = [
        *(old.earlier_ratings if old else ()),
        *((node.name, list(node.blind_ratings.items())) for node in lost),
    ]
    # Keep the old tree's notices, since nobody has dismissed them and they may be unread.
    tree.notices = list(dict.fromkeys([*(old.notices if old else ()), *notices]))
    if old and not (old.last_model or has_manual_work(old) or any(n.labels for n in old.nodes)):
        db.session.delete(old)
    db.session.add(tree)
