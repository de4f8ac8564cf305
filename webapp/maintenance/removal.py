"""Removing a recording, and all that was made from a face that has been withdrawn."""

from collections import Counter
from collections.abc import Callable
from functools import partial

from sqlalchemy import delete, select

from engine import archive
from webapp import storage
from webapp.analyses.models import StoredAnalysis
from webapp.database import after_commit, db
from webapp.jobs.kinds import Kind
from webapp.jobs.models import ACTIVE, Job
from webapp.labelling.models import Tree
from webapp.labelling.service import trees_of
from webapp.messages import counted
from webapp.recordings.calibration import Source
from webapp.recordings.models import Recording
from webapp.steps import advance
from webapp.subjects.models import Subject, UnfinishedErasure
from webapp.subjects.service import begin_change, until_changed
from webapp.training.models import StoredModel
from webapp.training.service import models_of


def remove_recording(recording: Recording) -> None:
    subject = recording.subject
    after_commit(partial(storage.remove, recording.folder))
    begin_change(subject.id)
    _withdraw(subject, lambda source: source["recording"] == recording.id)
    db.session.delete(recording)
    db.session.flush()
    advance(subject)


def withdraw_other_faces(recording: Recording) -> None:
    """After a new reading, delete what was made from a face that is no longer followed."""
    _withdraw(
        recording.subject,
        lambda s: s["recording"] == recording.id and s["face"] != recording.face,
    )


def _withdraw(subject: Subject, is_gone: Callable[[Source], bool]) -> None:
    trees = [t for t in trees_of(subject) if not t.is_withdrawn and any(map(is_gone, t.sources))]
    for tree in trees:
        _strip(tree)
    models = models_of(subject)
    gone = [model for model in models if any(map(is_gone, model.sources))]
    if trees or gone:
        db.session.add(UnfinishedErasure())  # SQLite's file holds them until it is scrubbed
    if gone:
        # These jobs would only fail. Analyses are queued again if a model is left.
        kinds = (Kind.ANALYSE, Kind.EVALUATE) if models[0] in gone else (Kind.ANALYSE,)
        using = Job.subject_id == subject.id, Job.kind.in_(kinds), Job.state.in_(ACTIVE)
        db.session.execute(delete(Job).where(*using))
        db.session.execute(
            delete(StoredModel).where(StoredModel.id.in_([model.id for model in gone]))
        )


def _strip(tree: Tree) -> None:
    """Drop a tree's pictures and weights. Its frame numbers stay, for carrying labels over."""
    tree.is_withdrawn, tree.space = True, b""
    for node in tree.nodes:
        node.packed = archive.pack(archive.unpack(node.packed, "frames"))


def what_goes_with(recording: Recording) -> str:
    """Describe what removing a recording also deletes, or return "" if nothing was made from it."""
    return _losses(recording.subject).get(recording.id, "")


@until_changed
def _losses(subject: Subject) -> dict[str, str]:
    models, trees = models_of(subject), [t for t in trees_of(subject) if not t.is_withdrawn]
    of_subject = (
        select(StoredAnalysis.model_id).join(StoredAnalysis.model).filter_by(subject_id=subject.id)
    )
    analyses = Counter(db.session.scalars(of_subject))
    made: list[Tree | StoredModel] = [*trees, *models]
    losses = {}
    for id_ in {source["recording"] for each in made for source in each.sources}:
        own = [m for m in reversed(models) if any(s["recording"] == id_ for s in m.sources)]
        text = "The representative images of the categories found with it are deleted"
        if own:
            numbers = ", ".join(str(model.number) for model in own)
            text += f", and so {'are models' if own[1:] else 'is model'} {numbers}"
            text += " with their maps" if own[1:] else " with its map"
            count = sum(analyses[model.id] for model in own)
            text += (
                f", scores and {counted(count, 'analysis', 'analyses')}" if count else " and scores"
            )
        losses[id_] = f"{text}. Labels, splits and exclusions stay on the other recordings' frames."
    return losses
