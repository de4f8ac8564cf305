"""The disk space that a study uses, in files and in database rows."""

from collections import Counter, defaultdict
from contextlib import suppress
from enum import StrEnum
from itertools import pairwise
from pathlib import Path
from typing import Any, Self

from sqlalchemy import (
    Column,
    ColumnElement,
    FromClause,
    LargeBinary,
    Table,
    Text,
    cast,
    func,
    literal,
    select,
)

from webapp.database import Row, db
from webapp.downloads.service import folder_of
from webapp.jobs.service import active_jobs
from webapp.recordings.models import Upload
from webapp.recordings.service import recordings_of
from webapp.storage import is_abandoned
from webapp.studies.models import Study
from webapp.subjects.models import Subject
from webapp.subjects.service import subjects_of


class Content(StrEnum):
    """A kind of stored data. Each is its name in JSON, with a heading for people."""

    ORIGINALS = "originals", "Originals"
    PREVIEWS = "previews", "Previews"
    DOWNLOADS = "downloads", "Prepared downloads"
    FACES = "faces", "Aligned faces"
    MEASURES = "measures", "Measures"
    CATEGORIES = "categories", "Categories and labels"
    MODELS = "models", "Models and evaluations"
    ANALYSES = "analyses", "Analyses"
    RESULTS = "results", "Cached results"
    LEFTOVERS = "leftovers", "Leftovers of stopped work"
    OTHER = "other", "Markers, takes and the rest"

    heading: str

    def __new__(cls, name: str, heading: str = "") -> Self:
        content = str.__new__(cls, name)
        content._value_, content.heading = name, heading
        return content


CONTENT_OF_TABLE = {
    "recording": Content.MEASURES,
    **dict.fromkeys(("tree", "category", "label", "edit"), Content.CATEGORIES),
    **dict.fromkeys(("model", "evaluation"), Content.MODELS),
    "analysis": Content.ANALYSES,
    "result": Content.RESULTS,
}


def usage_of(study: Study) -> dict[str | None, Counter[Content]]:
    """Return a study's bytes by subject id and content. The key None is for the study itself."""
    usage: dict[str | None, Counter[Content]] = defaultdict(Counter)
    for table in Row.metadata.tables.values():
        for subject_id, size in _sizes_in(table, study):
            usage[subject_id][CONTENT_OF_TABLE.get(table.name, Content.OTHER)] += int(size)
    for subject in subjects_of(study):
        for path, content in files_of(subject).items():
            usage[subject.id][content] += size_of(path)
    return usage


def files_of(subject: Subject) -> dict[Path, Content]:
    """Classify the files and folders in a subject's folder by their content.

    Only what the app itself has left counts as a leftover. A stray file may be someone's only copy.
    """
    # List the files first, so that those which a job adds later are not taken for leftovers.
    entries = {path: sorted(path.glob("*")) for path in sorted(subject.folder.glob("*"))}
    found = dict.fromkeys(entries, Content.OTHER)
    is_idle = not active_jobs(subject.id)
    for upload in db.session.scalars(select(Upload).filter_by(subject_id=subject.id)):
        if upload.path in found and is_abandoned(upload.path):
            found[upload.path] = Content.LEFTOVERS
    for recording in recordings_of(subject):
        known = {
            recording.original: Content.ORIGINALS,
            recording.preview: Content.PREVIEWS,
            folder_of(recording): Content.DOWNLOADS,
            recording.faces_folder: Content.FACES,
        }
        found.pop(recording.folder, None)
        for path in entries.get(recording.folder, ()):
            is_left = is_idle and path.name.startswith("faces-")
            found[path] = known.get(path, Content.LEFTOVERS if is_left else Content.OTHER)
    return found


def size_of(path: Path) -> int:
    """Return the bytes in a file or a whole folder, or 0 if it is missing."""
    with suppress(FileNotFoundError):  # a job has just removed or renamed it
        if path.is_dir() and not path.is_symlink():
            return sum(map(size_of, path.iterdir()))
        return path.lstat().st_size
    return 0


def row_size(table: FromClause) -> ColumnElement[int]:
    """Return an SQL expression for the length of a row's values, without indexes or padding."""
    values = (c if isinstance(c.type, LargeBinary) else cast(c, Text) for c in table.columns)
    return sum((func.coalesce(func.length(value), 0) for value in values), literal(0))


def _sizes_in(table: Table, study: Study) -> list[tuple[str | None, int]]:
    if not (keys := _keys_to_study(table)):
        return []
    joined: FromClause = table
    for key, following in pairwise(keys):
        joined = joined.join(following.table, key == following.table.c.id)
    owner = keys[-1].table
    query = select(owner.c.id, func.sum(row_size(table))).select_from(joined)
    rows = db.session.execute(query.where(keys[-1] == study.id).group_by(owner.c.id))
    return [(id_ if owner is Subject.__table__ else None, size) for id_, size in rows]


def _keys_to_study(table: Table) -> list[Column[Any]]:
    """Return the chain of foreign keys from a table to its study, or [] if there is none."""
    for column in table.columns:
        for key in () if column.nullable else column.foreign_keys:
            if key.column.table is Study.__table__:
                return [column]
            if rest := _keys_to_study(key.column.table):
                return [column, *rest]
    return []
