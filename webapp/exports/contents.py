"""Everything that an export holds. Faces are in it only when they are asked for."""

import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from importlib.metadata import version

from flask import render_template
from sqlalchemy import func, select

from engine import archive
from engine.errors import InputError
from femap.columns import CODEBOOK, codebook, csv_pieces
from femap.names import first_few
from femap.plotting.comparison import comparison_drawing
from femap.plotting.map_figure import render_map
from femap.summaries import compare, summary_table
from webapp.accounts.service import account_names
from webapp.analyses.models import StoredAnalysis
from webapp.database import db, snapshot
from webapp.evaluations.accuracy import accuracies_by_subject
from webapp.exports import pairs, recordings, sides
from webapp.exports.elan import elan_file
from webapp.exports.packing import File
from webapp.exports.results import StudyTests, figure_files, trial_figures, trial_tables
from webapp.exports.tables import Section, analyses_in, tables_of
from webapp.labelling.service import current_tree
from webapp.measures.service import unmeasured
from webapp.messages import counted
from webapp.raters.service import agreements
from webapp.results.service import ResultCache, consenting_subjects, left_out_notice
from webapp.results.study import StudyResults
from webapp.studies.models import Study
from webapp.studies.service import is_editor, palette
from webapp.subjects.models import Subject
from webapp.training.models import StoredModel
from webapp.training.pictures import picture_of
from webapp.training.service import latest_model

LIBRARIES = ("numpy", "scipy", "scikit-learn", "opencv-python-headless", "av")


@dataclass(frozen=True)
class Export:
    files: list[File]
    notices: list[str]


@contextmanager
def export_of(study_id: str, with_faces: bool) -> Iterator[Export]:
    """Yield a study's export, from a snapshot that later changes do not affect."""
    with snapshot():
        study = db.session.get(Study, study_id)
        if study is None:
            raise InputError("The study has been deleted.")
        subjects = consenting_subjects(study)
        found = (cache := ResultCache(study)).now()
        tests = StudyTests(results := StudyResults(found, cache.plan))
        reports = cache.markers.reports({r.recording_id: r.facts["tallies"] for r in found})
        notices = list(filter(None, [left_out_notice(study), results.due_notice, tests.problem]))
        notices += [
            f"Marker table “{table.name}”: {notice}"
            for table, report in reports.items()
            for notice in report.notices
        ]
        if unset := [name for report in reports.values() for name in report.without_offset]:
            notices.append(
                f"The markers of {first_few(list(dict.fromkeys(unset)))} lie past the recording's "
                "end or before its start. Set the offsets under Results, or check the unit."
            )
        if waiting := [s.code for s in subjects if unmeasured(s)]:
            notices.append(
                f"measures.csv lacks recordings of {', '.join(waiting)} that an earlier version "
                "read. They are measured while the app is idle, or by `femap export`."
            )
        if results.outdated:
            notices.append(
                f"{results.outdated_notice} Press “Analyse them again” under Results, or run "
                "`femap reanalyze`."
            )
        if doubted := [each.facts["names"] for each in results.recordings_left_out("doubted")]:
            listed = "; ".join(f"{names['recording']} of {names['subject']}" for names in doubted)
            notices.append(
                f"Every summary leaves out {counted(len(doubted), 'recording')} that may show "
                f"someone else, until a person confirms who it is: {listed}."
            )
        sections = {
            "Whole recordings": recordings.section(subjects, results),
            "Conversations": pairs.section(study, subjects),
            "Left and right": sides.section(study, subjects),
        }
        notices += [notice for section in sections.values() for notice in section.notices]
        files = list(_files(study, subjects, results, tests, sections, with_faces))
        if notices:
            files.append(("notices.txt", ["".join(f"{line}\n" for line in notices).encode()]))
        ids = [subject.id for subject in subjects]
        yield Export([(name, _unless_erased(pieces, ids)) for name, pieces in files], notices)


def _unless_erased(pieces: Iterable[bytes], subject_ids: list[str]) -> Iterator[bytes]:
    """Yield the pieces, but raise if one of the subjects has been erased since the export began.

    The export's snapshot would still show that subject, and keeps their rows in the database.
    """
    remaining = select(func.count()).where(Subject.id.in_(subject_ids))
    for piece in pieces:
        with db.engine.connect() as outside:
            if outside.scalar(remaining) != len(subject_ids):
                raise InputError(
                    "A subject was erased meanwhile, so the export stopped. Try again."
                )
        yield piece


def _files(
    study: Study,
    subjects: list[Subject],
    results: StudyResults,
    tests: StudyTests,
    sections: dict[str, Section],
    with_faces: bool,
) -> Iterator[File]:
    comparison = compare(summary_table(results.summaries()), list(palette(study)))
    tables = tables_of(study, subjects, results, comparison)
    tables |= trial_tables(results, tests)
    for section in sections.values():
        tables |= section.tables
    for name, (columns, parts) in tables.items():
        yield f"{name}.csv", csv_pieces(columns, parts)
    described = codebook({name: table.columns for name, table in tables.items()})
    yield "codebook.csv", csv_pieces(CODEBOOK, [described])

    models = [model for subject in subjects if (model := latest_model(subject))]
    yield "methods.txt", [methods_text(study, models, results, tests, sections).encode()]
    unique = _namer()
    for analysis, shown in analyses_in(subjects, results):
        recording = analysis.recording
        stem = shown.rpartition(".")[0] if "." in recording.name[1:] else shown
        name = unique("elan", recording.subject.code, recording.visit or "", stem)
        yield f"{name}.eaf", _elan(analysis.id)

    if len(by_map := comparison[comparison.method == "femap"]):
        yield from figure_files("figures/results", comparison_drawing(by_map, palette(study)))
    yield from trial_figures(results)
    for section in sections.values():
        for words, drawing in section.figures.items():
            yield from figure_files(unique("figures", *words), drawing)
    for model in models:
        name = unique("figures", "femap", model.subject.code)
        yield f"{name}.svg", _map(model.id, "labels", "svg")
        if with_faces:
            name = unique("faces", model.subject.code)
            yield f"{name}-mosaic.png", _map(model.id, "faces", "png")
            yield f"{name}-representatives.jpg", _map(model.id, None, "jpg")


# These take ids, so that a row's arrays are freed as soon as its file is made.
def _elan(analysis_id: str) -> Iterator[bytes]:
    yield elan_file(db.session.get_one(StoredAnalysis, analysis_id))


def _map(model_id: str, view: str | None, extension: str) -> Iterator[bytes]:
    """Yield a figure of a model's map, or its representatives' pictures if `view` is None."""
    picture = picture_of(db.session.get_one(StoredModel, model_id))
    yield render_map(picture, view, picture.origin, extension) if view else picture.sprite()


def _namer() -> Callable[..., str]:
    """Return a function that turns users' text into paths that are safe and unique anywhere."""
    taken: set[str] = set()

    def unique(folder: str, *parts: str) -> str:
        stem = re.sub(r"\W+", "-", " ".join(parts)).strip("-")[:50] or "unnamed"
        name, number = f"{folder}/{stem}", 1
        while name.casefold() in taken:
            name = f"{folder}/{stem}-{(number := number + 1)}"
        taken.add(name.casefold())
        return name

    return unique


def methods_text(
    study: Study,
    models: list[StoredModel],
    results: StudyResults,
    tests: StudyTests,
    sections: dict[str, Section],
) -> str:
    trees = list(filter(None, map(current_tree, consenting_subjects(study))))
    categories = [category for tree in trees for category in tree.kept]
    return render_template(
        "exports/methods.txt",
        models=models,
        versions=[model.version for model in models] or [version("femap-lab")],
        results=results,
        tests=tests,
        paragraphs={name: " ".join(x.methods.split()) for name, x in sections.items() if x.methods},
        settings={model.preset: model.settings for model in models},
        accepted=sum(c.label is not None and c.label == c.suggestion for c in categories),
        categories=len(categories),
        agreements=agreements(trees),
        editors={id_ for id_ in account_names() if id_ and is_editor(id_, study)},
        penalties={
            preset: [share for m in models if m.preset == preset for share in _penalties_reached(m)]
            for preset in {model.preset for model in models}
        },
        spread=_spread,
        # The views' template globals are absent in a command.
        accuracies_by_subject=accuracies_by_subject,
        libraries={name: version(name) for name in LIBRARIES},
    )


def _penalties_reached(model: StoredModel) -> list[float]:
    """Return the share of the requested C that the solver reached, for each machine of the SVM."""
    arrays = archive.unpack(model.arrays, "svm.options", "svm.final.penalties")
    db.session.expire(model, ["arrays"])  # or every model's arrays would stay in memory
    return (arrays["svm.final.penalties"] / arrays["svm.options"][1]).tolist()


def _spread(numbers: Iterable[int]) -> str:
    ordered = sorted(set(numbers))
    return f"{ordered[0]} to {ordered[-1]}" if ordered[1:] else str(ordered[0])
