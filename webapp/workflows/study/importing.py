"""Storing the files that a manifest lists."""

from pathlib import Path

from engine.errors import InputError
from webapp.names import name_key
from webapp.recordings.models import Recording
from webapp.recordings.service import add_recording
from webapp.studies.models import Study
from webapp.studies.service import find_study, own_study
from webapp.subjects.details import Details, set_details
from webapp.subjects.models import Subject
from webapp.subjects.service import add_subject, find_subject
from webapp.workflows.study.manifest import Entry


def import_entry(entry: Entry, folder: Path) -> tuple[Recording, bool]:
    """Store one row's file, whose path starts from `folder`. Also say if it is new."""
    path = locate(folder, entry.file)
    known = find_subject(entry.subject)
    if known and (entry.study or "").casefold() in ("", known.study.name.casefold()):
        study = known.study
    else:
        study = (entry.study and find_study(entry.study)) or own_study(None, entry.study)
    subject = enrol(study, entry.subject, entry.details)
    return add_recording(subject, path, path.absolute().as_posix(), entry.shows, visit=entry.visit)


def subject_in(study: Study, code: str) -> Subject | None:
    subject = find_subject(code)
    if subject and subject.study is not study:
        raise InputError(
            f"The code “{code}” is taken in another study. Codes are unique across them."
        )
    return subject


def enrol(study: Study, code: str, details: Details) -> Subject:
    """The study's subject of that code, added if need be, with the details that it lacked."""
    subject = subject_in(study, code) or add_subject(study, code)
    set_details(subject, Details.of(subject).completed_by(details))
    return subject


def locate(folder: Path, name: str) -> Path:
    """Windows and macOS ignore letter case and how accents are encoded, so manifests do too."""
    path = folder
    for part in Path(name).parts:
        if (path / part).exists():
            path /= part
            continue
        alike = [p for p in path.glob("*") if name_key(p.name) == name_key(part)]
        if len(alike) != 1:
            raise InputError("There is no such file.")
        path = alike[0]
    if not path.is_file():
        raise InputError("This is a folder, not a file.")
    return path
