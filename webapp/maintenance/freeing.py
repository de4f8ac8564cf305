"""Freeing disk space by removing what is unused or can be made again."""

import hashlib
from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from sqlalchemy import delete, func, select

from engine.errors import InputError
from webapp import storage
from webapp.analyses.models import StoredAnalysis
from webapp.analyses.service import analyses_before, analyses_by, analyses_of
from webapp.database import after_commit, db, lock_row
from webapp.downloads.service import folder_of
from webapp.evaluations.models import Evaluation
from webapp.evaluations.service import latest_evaluation
from webapp.jobs.service import active_jobs
from webapp.maintenance import erasure
from webapp.maintenance.leftovers import TracesRemain
from webapp.maintenance.usage import Content, files_of, row_size, size_of, usage_of
from webapp.messages import cause_of, counted, file_size
from webapp.recordings.models import Upload
from webapp.recordings.service import recording_names, recordings_of
from webapp.studies.models import Study
from webapp.subjects.models import Subject, UnfinishedErasure
from webapp.subjects.service import mark_changed, subjects_of
from webapp.training.models import StoredModel
from webapp.training.service import last_trained, latest_model, model_before, models_of

ROWS: dict[Content, type[StoredAnalysis | StoredModel]] = {
    Content.ANALYSES: StoredAnalysis,
    Content.MODELS: StoredModel,
}
COSTS = {
    Content.PREVIEWS: "A preview is made again when its recording is next opened, after a wait.",
    Content.DOWNLOADS: "A download can be made again on its recording's page.",
    Content.MODELS: "A model that is freed is gone for good, with its map and evaluation.",
    Content.ANALYSES: "The listed analyses have been replaced, and no result comes from them.",
    Content.LEFTOVERS: "Work that was stopped starts from its beginning if it is tried again.",
}


@dataclass(frozen=True)
class Item:
    """Something that can be freed: some rows, or a file or folder."""

    subject_id: str
    content: Content
    description: str
    size: int
    row_ids: tuple[str, ...] = ()
    path: Path | None = None


@dataclass(frozen=True)
class DiskReport:
    """The disk space that a study uses, and how much of it can be freed."""

    codes: dict[str, str]  # by the subject's id
    usage: dict[str | None, Counter[Content]]
    items: list[Item]
    busy: list[str]  # codes of subjects with active jobs, from whom nothing is freed

    @classmethod
    def of(cls, study: Study) -> "DiskReport":
        subjects = subjects_of(study)
        return cls(
            codes={subject.id: subject.code for subject in subjects},
            usage=usage_of(study),
            items=[item for subject in subjects for item in freeable(subject)],
            busy=[subject.code for subject in subjects if active_jobs(subject.id)],
        )

    @property
    def total(self) -> int:
        return sum(sizes.total() for sizes in self.usage.values())

    @property
    def by_content(self) -> list[tuple[Content, int, int]]:
        """Each kind of content, with the bytes that it uses and the bytes that can be freed."""
        used: Counter[Content] = sum(self.usage.values(), Counter())
        return [(c, used[c], total_of([i for i in self.items if i.content == c])) for c in Content]

    @property
    def by_subject(self) -> list[tuple[str, Counter[Content], int]]:
        """Each subject's code, bytes by content and bytes that can be freed, the largest first."""
        can_go: Counter[str] = Counter()
        for item in self.items:
            can_go[item.subject_id] += item.size
        rows = [(code, self.usage[id_], can_go[id_]) for id_, code in self.codes.items()]
        return sorted(rows, key=lambda row: -row[1].total())

    @property
    def digest(self) -> str:
        """A hash of the items, to check that the list has not changed since a user saw it."""
        return hashlib.sha256(repr(self.items).encode()).hexdigest()

    def chosen(self, keep_previews: bool) -> list[Item]:
        return [i for i in self.items if not (keep_previews and i.content == Content.PREVIEWS)]

    def as_json(self) -> dict[str, Any]:
        return {
            "bytes": self.total,
            "kinds": {content: used for content, used, _ in self.by_content},
            "subjects": {code: dict(used) for code, used, _ in self.by_subject},
            "freeable": [
                {"subject": self.codes[item.subject_id], "kind": item.content}
                | {"what": item.description, "bytes": item.size}
                for item in self.items
            ],
            "busy": self.busy,
        }


def total_of(items: Collection[Item]) -> int:
    return sum(item.size for item in items)


def costs_of(items: Collection[Item]) -> str:
    contents = {item.content for item in items}
    return " ".join(cost for content, cost in COSTS.items() if content in contents)


def freeable(subject: Subject) -> list[Item]:
    """Return what can be freed of a subject: nothing while a job of theirs may be using it."""
    return [] if active_jobs(subject.id) else [*_unused_rows(subject), *_spare_files(subject)]


def _in_use(subject: Subject) -> tuple[set[int], set[str]]:
    """Return the origins of the models in use, and the ids of the analyses in use.

    Until the next training a person may choose between the last model and the one before it.
    """
    models, analyses = [latest_model(subject)], [*analyses_of(subject).values()]
    if last := last_trained(subject):
        models += [last, model_before(last)]
        analyses += [*analyses_by(last).values(), *analyses_before(last).values()]
    if evaluation := latest_evaluation(subject):
        models.append(evaluation.model)
    models += [analysis.model for analysis in analyses]
    return {model.origin for model in models if model}, {analysis.id for analysis in analyses}


def _unused_rows(subject: Subject) -> Iterator[Item]:
    origins, used = _in_use(subject)
    unused: dict[str, dict[str, int]] = defaultdict(dict)
    query = select(StoredAnalysis.model_id, StoredAnalysis.id, row_size(StoredAnalysis.__table__))
    query = query.join(StoredAnalysis.model).filter_by(subject_id=subject.id)
    for model_id, id_, size in db.session.execute(query.order_by(StoredAnalysis.id)):
        if id_ not in used:
            unused[model_id][id_] = size
    for model in reversed(models_of(subject)):
        if model.origin not in origins:
            yield _model_item(model)
        if sizes := unused[model.id]:
            text = f"{counted(len(sizes), 'analysis', 'analyses')} by model {model.number}"
            yield Item(subject.id, Content.ANALYSES, text, sum(sizes.values()), tuple(sizes))


def _model_item(model: StoredModel) -> Item:
    size, evaluation = (
        db.session.scalar(select(func.sum(row_size(key.table))).where(key == model.id)) or 0
        for key in (StoredModel.__table__.c.id, Evaluation.__table__.c.model_id)
    )
    text = f"model {model.number} with its map{' and evaluation' if evaluation else ''}"
    return Item(model.subject_id, Content.MODELS, text, int(size + evaluation), (model.id,))


def _spare_files(subject: Subject) -> Iterator[Item]:
    names = recording_names(subject)
    # Without the original, these files are all that is left of the video, so they stay.
    derived = {
        path: f"the {what} of {names[recording.id]}"
        for recording in recordings_of(subject)
        if size_of(recording.original) == recording.size
        for path, what in ((recording.preview, "preview"), (folder_of(recording), "downloads"))
    }
    for path, content in files_of(subject).items():
        if path in derived:
            yield Item(subject.id, content, derived[path], size_of(path), path=path)
        elif content == Content.LEFTOVERS:
            name = names.get(path.parent.name)
            text = f"leftover work on {name}" if name else "an abandoned upload"
            yield Item(subject.id, content, text, size_of(path), path=path)


def free(shown: Sequence[Item]) -> str:
    """Remove those of the shown items that can still be freed, and return a summary.

    This commits after each subject.
    """
    freed: list[Item] = []
    for subject_id in dict.fromkeys(item.subject_id for item in shown):
        if lock_row("subject", subject_id):  # False if it has been erased
            db.session.expire_all()
            freed += _free_subject(db.session.get_one(Subject, subject_id), set(shown))
        db.session.commit()
    said = f"Freed {file_size(total_of(freed))}."
    if stayed := len(shown) - len(freed):
        said += f" {counted(stayed, 'item')} changed in the meantime, and stayed."
    try:
        erasure.finish()
    except TracesRemain as error:
        cause = error.__cause__ or error
        raise InputError(
            f"{said} But the database's file has not shrunk yet. It does so by itself as soon as "
            f"it can. The cause: {cause_of(cause) or cause}"
        ) from error
    return said


def _free_subject(subject: Subject, shown: set[Item]) -> list[Item]:
    current = freeable(subject)
    rows = [item for item in current if item.row_ids]
    # Delete all the rows or none, since deleting a model also deletes its analyses.
    rows = rows if shown.issuperset(rows) else []
    for item in rows:
        table = ROWS[item.content]
        db.session.execute(delete(table).where(table.id.in_(item.row_ids)))
    if rows:
        mark_changed(subject.id)
        db.session.add(UnfinishedErasure())  # SQLite's file shrinks only when it is rebuilt
    paths = {item: item.path for item in current if item.path and item in shown}
    for upload in db.session.scalars(select(Upload).filter_by(subject_id=subject.id)).all():
        if upload.path in paths.values():
            db.session.delete(upload)
    for path in paths.values():
        after_commit(partial(storage.remove, path))
    return [*rows, *paths]
