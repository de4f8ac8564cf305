"""Storing the files that a manifest lists."""

import unicodedata
from pathlib import Path

from engine.errors import InputError
from webapp.recordings.models import Recording
from webapp.recordings.service import add_recording
from webapp.studies.service import study_named
from webapp.subjects.models import Subject
from webapp.subjects.service import add_subject, find_subject
from webapp.workflows.manifest import Entry


def import_entry(entry: Entry, folder: Path) -> tuple[Recording, bool]:
    """Store one row's file, whose path starts from `folder`. Also say if it is new."""
    path = locate(folder, entry.file)
    return add_recording(_subject_for(entry), path, path.name, entry.shows, visit=entry.visit)


def _subject_for(entry: Entry) -> Subject:
    subject = find_subject(entry.subject)
    if subject is None:
        return add_subject(study_named(entry.study, None), entry.subject)
    if entry.study and entry.study.casefold() != subject.study.name.casefold():
        raise InputError(
            f"The code “{entry.subject}” belongs to a subject of another study. "
            "A code is unique across studies."
        )
    return subject


def path_key(name: str) -> str:
    """Windows and macOS ignore letter case and how accents are encoded, so manifests do too."""
    return unicodedata.normalize("NFC", name).casefold()


def locate(folder: Path, name: str) -> Path:
    path = folder
    for part in Path(name).parts:
        if (path / part).exists():
            path /= part
            continue
        alike = [p for p in path.glob("*") if path_key(p.name) == path_key(part)]
        if len(alike) != 1:
            raise InputError("There is no such file.")
        path = alike[0]
    if not path.is_file():
        raise InputError("This is a folder, not a file.")
    return path
