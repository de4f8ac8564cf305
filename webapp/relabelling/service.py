"""Renaming, merging and removing a study's own labels, wherever they are stored."""

from collections import Counter
from typing import Any

import numpy as np
from sqlalchemy import Select, select

from engine import archive
from engine.errors import InputError
from engine.labels import NEUTRAL
from femap.labels import spell
from webapp.analyses.models import Span, SpanKind
from webapp.database import db, lock_row
from webapp.evaluations.models import Evaluation
from webapp.labelling.models import Edit
from webapp.labelling.service import current_tree, trees_of
from webapp.messages import counted
from webapp.recordings.calibration import Source
from webapp.recordings.models import Recording, Segment
from webapp.results.settings import rename_in_plan
from webapp.studies.models import OwnLabel, Study
from webapp.studies.service import offered_label
from webapp.subjects.models import Subject
from webapp.subjects.service import begin_change, subjects_of
from webapp.training.models import StoredModel
from webapp.training.service import models_of

_KEYED_BY_LABEL = (  # in an evaluation's report
    *("recall", "recall_interval", "confusion"),
    *("frames_by_label", "takes_by_label", "unfamiliar_by_label"),
)
_LISTS_OF_LABELS = ("labels", "unknown_labels")


def uses_of_labels(study: Study) -> dict[str, str]:
    """Describe where each label in use occurs, such as "2 categories, 1 recording"."""
    trees = filter(None, map(current_tree, subjects_of(study)))
    categories = (category for tree in trees for category in tree.categories)
    counts = {
        ("category", "categories"): Counter(
            name for category in categories for name in {label.name for label in category.labels}
        ),
        ("recording",): Counter(s.expression for s in db.session.scalars(_segments(study))),
        ("reference episode",): Counter(s.name for s in db.session.scalars(_references(study))),
    }
    return {
        name: ", ".join(
            counted(count[name], *noun) for noun, count in counts.items() if count[name]
        )
        for name in set().union(*counts.values())
    }


def rename_label(label: OwnLabel, text: str) -> str:
    """Rename a label throughout its study, and return the new name, which must be free."""
    study = _lock(label)
    old, new = label.name, spell(text)
    if (taken := offered_label(study, new)) not in (None, old):
        raise InputError(f"There is a label “{taken}” already. Merge “{old}” into it instead.")
    if new != old:
        if earlier := next((other for other in study.own_labels if other.name == new), None):
            earlier.retired, earlier.became, label.retired = False, None, True
        else:
            label.name = new  # it keeps its place, and so its colour and its key
            db.session.flush()
            study.own_labels.append(OwnLabel(name=old, retired=True))  # a running job may store it
        _replace(study, old, new)
        _in_blind_record(study, old, new)
    return new


def merge_label(label: OwnLabel, into: str) -> None:
    """Merge a label into another throughout its study.

    A model that knows both keeps them apart, and is out of date until it is trained again.
    """
    study = _lock(label)
    new = offered_label(study, into)
    if new is None or new == label.name:
        raise InputError("Choose another of the study's labels to merge it into.")
    label.retired = True
    _replace(study, label.name, new)


def remove_label(label: OwnLabel) -> None:
    study = _lock(label)
    if uses := uses_of_labels(study).get(label.name):
        raise InputError(
            f"“{label.name}” is in use ({uses}). Merge it into another label, or relabel those."
        )
    label.retired = True
    for other in study.own_labels:
        other.became = None if other.became == label.name else other.became


def forget_earlier_name(label: OwnLabel) -> None:
    """Let a name that was renamed or merged away be used for a new label."""
    lock_row("study", label.study_id)
    label.became = None


def _lock(label: OwnLabel) -> Study:
    study, name = label.study, label.name
    for subject in subjects_of(study):  # lock subjects before the study, as everywhere else
        begin_change(subject.id)
    lock_row("study", study.id)
    db.session.expire_all()
    if label.retired or label.name != name:
        raise InputError(f"Someone has just changed “{name}”. Look again.")
    return study


def _segments(study: Study) -> Select[Any]:
    query = select(Segment).join(Segment.recording).join(Recording.subject)
    return query.where(Subject.study_id == study.id, Segment.expression.is_not(None))


def _references(study: Study) -> Select[Any]:
    query = select(Span).join(Span.recording).join(Recording.subject)
    return query.where(Subject.study_id == study.id, Span.kind == SpanKind.REFERENCE)


def _replace(study: Study, old: str, new: str) -> None:
    rename_in_plan(study, old, new)
    for own in study.own_labels:
        if own.retired and old in (own.name, own.became):
            own.became = new
    for segment in db.session.scalars(_segments(study).where(Segment.expression == old)):
        segment.expression = new
    for span in db.session.scalars(_references(study).where(Span.name == old)):
        span.name = new
    for subject in subjects_of(study):
        for tree in trees_of(subject):
            tree.sources = _in_sources(tree.sources, old, new)
            for node in tree.nodes:
                node.suggestion = new if node.suggestion == old else node.suggestion
                node.note = node.note and node.note.replace(f"“{old}”", f"“{new}”")
                for label in node.labels:
                    label.name = new if label.name == old else label.name
            for edit in db.session.scalars(select(Edit).filter_by(tree_id=tree.id)):
                _in_edit(edit, old, new)
        for model in models_of(subject):
            # Intensity is measured from neutral, so a model cannot gain that label by a rename.
            if new not in model.labels and new != NEUTRAL:
                _in_model(model, old, new)


def _in_blind_record(study: Study, old: str, new: str) -> None:
    for tree in (tree for subject in subjects_of(study) for tree in trees_of(subject)):
        for label in (label for node in tree.nodes for label in node.labels):
            label.blind_name = new if label.blind_name == old else label.blind_name
        tree.earlier_ratings = [
            (name, [(rater, new if said == old else said) for rater, said in ratings])
            for name, ratings in tree.earlier_ratings
        ]


def _in_sources(sources: list[Source], old: str, new: str) -> list[Source]:
    return [s | {"expression": new} if s["expression"] == old else s for s in sources]


def _in_edit(edit: Edit, old: str, new: str) -> None:
    def renamed(values: dict[str, Any]) -> dict[str, Any]:
        named = {key: values[key] for key in ("label", "accepted") if values.get(key)}
        return values | {key: [new, when] for key, (name, when) in named.items() if name == old}

    edit.before = {category: renamed(values) for category, values in edit.before.items()}
    if edit.description.endswith(f" {old}"):
        edit.description = edit.description.removesuffix(old) + new


def _in_model(model: StoredModel, old: str, new: str) -> None:
    model.sources = _in_sources(model.sources, old, new)
    if old not in model.labels:
        return
    model.labels = [new if name == old else name for name in model.labels]
    model.categories = [c | {"label": new} if c["label"] == old else c for c in model.categories]
    model.arrays = archive.pack(archive.unpack(model.arrays) | {"labels": np.array(model.labels)})
    for evaluation in db.session.scalars(select(Evaluation).filter_by(model_id=model.id)):
        evaluation.report = _in_report(evaluation.report, {old: new})


def _in_report(value: Any, names: dict[str, str], holds_labels: bool = False) -> Any:
    if isinstance(value, list):
        return [_in_report(each, names, holds_labels) for each in value]
    if not isinstance(value, dict):
        return names.get(value, value) if holds_labels else value
    if holds_labels:
        return {names.get(key, key): _in_report(each, names, True) for key, each in value.items()}
    return {
        key: _in_report(
            each,
            names,
            key in _KEYED_BY_LABEL or (key in _LISTS_OF_LABELS and isinstance(each, list)),
        )
        for key, each in value.items()
    }
