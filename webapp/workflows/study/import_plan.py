"""What importing a folder from the browser would do, worked out before anything is stored."""

import posixpath
from collections.abc import Mapping
from dataclasses import dataclass, field

from engine.errors import InputError
from webapp.names import name_key
from webapp.recordings.limits import check_size
from webapp.recordings.models import Recording
from webapp.recordings.service import recordings_of
from webapp.settings import settings
from webapp.studies.models import Study
from webapp.subjects.details import Details
from webapp.workflows.study.importing import subject_in
from webapp.workflows.study.manifest import Entry, read_manifest


@dataclass(frozen=True)
class Planned:
    entry: Entry
    path: str  # in the chosen folder
    seems_stored: bool  # by its name and size; only its checksum will tell for sure


@dataclass
class Plan:
    rows: list[Planned] = field(default_factory=list)
    problems: list[str] = field(default_factory=list)
    new_subjects: set[str] = field(default_factory=set)


class Folder:
    """The files that the browser offers, by their paths from the chosen folder's parent."""

    def __init__(self, sizes: Mapping[str, int], manifest_path: str) -> None:
        self.sizes = sizes
        self._start = posixpath.dirname(manifest_path)
        self._by_key = {name_key(path): path for path in sizes}

    def find(self, name: str) -> str:
        relative = posixpath.normpath(posixpath.join(self._start, name))
        if relative in self.sizes:
            return relative
        # A browser hides where the folder lies, so an absolute path can only be met by its end.
        parts = name.split("/")
        for path in (relative, *("/".join(parts[n:]) for n in range(len(parts)))):
            if found := self._by_key.get(name_key(path)):
                return found
        raise InputError("The chosen folder has no such file.")


def plan_import(study: Study, manifest: bytes, folder: Folder) -> Plan:
    entries, problems = read_manifest(manifest, settings().max_manifest_rows)
    plan = Plan(problems=problems)
    details: dict[str, Details] = {}
    stored: dict[tuple[str, str, int], Recording] = {}
    for entry in entries:
        key = entry.subject.casefold()
        try:
            if entry.study and entry.study.casefold() != study.name.casefold():
                raise InputError(
                    f"It is for the study “{entry.study}”, and this is “{study.name}”."
                )
            path = folder.find(entry.file)
            check_size(size := folder.sizes[path])
            if key not in details:
                subject = subject_in(study, entry.subject)
                details[key] = Details.of(subject) if subject else Details()
                if subject:
                    stored |= {(key, r.name, r.size): r for r in recordings_of(subject)}
                else:
                    plan.new_subjects.add(key)
            details[key] = details[key].completed_by(entry.details)
            namesake = stored.get((key, posixpath.basename(path), size))
            if namesake and namesake.whole_segment and entry.shows is None:
                raise InputError("It is stored as calibration. Remove it, and import it again.")
        except InputError as error:
            plan.problems.append(f"Row {entry.row}, {entry.file}: {error}")
        else:
            plan.rows.append(Planned(entry, path, namesake is not None))
    return plan
