"""Everything that an export holds. Faces are in it only when they are asked for."""

import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from sqlalchemy import func, select

from engine.errors import InputError
from femap.columns import CODEBOOK, codebook, csv_pieces
from femap.plotting.comparison import comparison_figure
from femap.plotting.map_figure import map_figure
from femap.summaries import compare
from webapp.analyses.models import StoredAnalysis
from webapp.database import db, snapshot
from webapp.exports.elan import elan_file
from webapp.exports.methods import methods_text
from webapp.exports.packing import File
from webapp.exports.tables import analyses_in, tables_of
from webapp.markers.reports import study_reports
from webapp.results.service import consenting_subjects, joined, left_out_notice, summary_of
from webapp.studies.labels import palette
from webapp.studies.models import Study
from webapp.subjects.models import Subject
from webapp.training.fitting import picture_of
from webapp.training.models import StoredModel
from webapp.training.service import latest_model


@dataclass(frozen=True)
class Export:
    files: list[File]
    notices: list[str]


@contextmanager
def export_of(study_id: str, with_faces: bool) -> Iterator[Export]:
    """The study as it is at this moment, whatever changes while its files are being made."""
    with snapshot():
        study = db.session.get(Study, study_id)
        if study is None:
            raise InputError("The study has been deleted.")
        subjects = consenting_subjects(study)
        notices = list(filter(None, [left_out_notice(study)])) + [
            f"Marker table “{table.name}”: {notice}"
            for table, report in study_reports(study, subjects).items()
            for notice in report.notices
        ]
        files = list(_files(study, subjects, with_faces))
        if notices:
            files.append(("notices.txt", ["".join(f"{line}\n" for line in notices).encode()]))
        ids = [subject.id for subject in subjects]
        yield Export([(name, _unless_erased(pieces, ids)) for name, pieces in files], notices)


def _unless_erased(pieces: Iterable[bytes], subject_ids: list[str]) -> Iterator[bytes]:
    """The snapshot still holds someone who has withdrawn since, and keeps them in the database."""
    remaining = select(func.count()).where(Subject.id.in_(subject_ids))
    for piece in pieces:
        with db.engine.connect() as outside:
            if outside.scalar(remaining) != len(subject_ids):
                raise InputError(
                    "A subject was erased meanwhile, so the export stopped. Try again."
                )
        yield piece


def _files(study: Study, subjects: list[Subject], with_faces: bool) -> Iterator[File]:
    # Not from the pages' cache, which may be newer than the snapshot.
    summary = joined(map(summary_of, subjects))
    comparison = compare(summary, list(palette(study)))
    tables = tables_of(study, subjects, summary, comparison)
    for name, (columns, parts) in tables.items():
        yield f"{name}.csv", csv_pieces(columns, parts)
    described = codebook({name: table.columns for name, table in tables.items()})
    yield "codebook.csv", csv_pieces(CODEBOOK, [described])

    models = [model for subject in subjects if (model := latest_model(subject))]
    yield "methods.txt", [methods_text(study, models).encode()]
    unique = _namer()
    for analysis, shown in analyses_in(subjects):
        recording = analysis.recording
        stem = shown.rpartition(".")[0] if "." in recording.name[1:] else shown
        name = unique("elan", recording.subject.code, recording.visit or "", stem)
        yield f"{name}.eaf", _later(_elan, analysis.id)

    if len(by_map := comparison[comparison.method == "femap"]):
        for extension in ("svg", "png"):
            yield (
                f"figures/results.{extension}",
                _later(comparison_figure, by_map, palette(study), extension),
            )
    for model in models:
        name = unique("figures", "femap", model.subject.code)
        yield f"{name}.svg", _later(_map, model.id, "labels", "svg")
        if with_faces:
            name = unique("faces", model.subject.code)
            yield f"{name}-mosaic.png", _later(_map, model.id, "faces", "png")
            yield f"{name}-representatives.jpg", _later(_representatives, model.id)


def _later(make: Callable[..., bytes], *arguments: object) -> Iterator[bytes]:
    yield make(*arguments)


# These take ids, so that a row's arrays are let go as soon as its file is made.
def _elan(analysis_id: str) -> bytes:
    return elan_file(db.session.get_one(StoredAnalysis, analysis_id))


def _map(model_id: str, view: str, extension: str) -> bytes:
    picture = picture_of(db.session.get_one(StoredModel, model_id))
    return map_figure(picture, view, picture.origin, extension)


def _representatives(model_id: str) -> bytes:
    return picture_of(db.session.get_one(StoredModel, model_id)).sprite()


def _namer() -> Callable[..., str]:
    """Makes paths from users' text that are safe and distinct on every file system."""
    taken: set[str] = set()

    def unique(folder: str, *parts: str) -> str:
        stem = re.sub(r"\W+", "-", " ".join(parts)).strip("-")[:50] or "unnamed"
        name, number = f"{folder}/{stem}", 1
        while name.casefold() in taken:
            name = f"{folder}/{stem}-{(number := number + 1)}"
        taken.add(name.casefold())
        return name

    return unique
