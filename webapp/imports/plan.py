"""What importing a folder from the browser would do, worked out before anything is stored."""

import posixpath
import zlib
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cache, partial
from pathlib import Path

from sqlalchemy import select

from engine.errors import InputError
from femap.labels import CalibrationLabel
from femap.names import name_key, shown_name
from webapp.accounts.models import Account
from webapp.database import db
from webapp.imports.importing import Entry, ErasedSubject, read_manifest, subject_in
from webapp.imports.storing import RecordingUse, as_now_named, check_size
from webapp.markers.offsets import check_listed_offset
from webapp.recordings.models import Recording
from webapp.recordings.seats import check_listed_seat
from webapp.recordings.service import some_of
from webapp.settings import settings
from webapp.studies.models import Study
from webapp.studies.service import studies_edited_by
from webapp.subjects.details import Details
from webapp.subjects.erased import was_erased
from webapp.subjects.models import Subject

SAMPLES, SAMPLE_BYTES = 16, 4096  # as in import.js


@dataclass(frozen=True)
class Planned:
    entry: Entry
    path: str  # in the chosen folder
    is_stored: bool  # judged by samples; the upload itself compares checksums
    notes: list[str]


@dataclass
class Plan:
    """The rows that an import would store, and the problems that it would meet."""

    rows: list[Planned] = field(default_factory=list)
    problems: list[str] = field(default_factory=list)
    new_subjects: set[str] = field(default_factory=set)
    erased: dict[str, str] = field(default_factory=dict)  # codes, by their keys
    to_sample: set[str] = field(default_factory=set)  # paths of files that may equal another
    is_bare: bool = False  # every row calibrates, yet none names an expression


class Folder:
    """The files that the browser offers, by their paths from the chosen folder's parent."""

    def __init__(
        self, sizes: Mapping[str, int], manifest_path: str, samples: Mapping[str, int] | None = None
    ) -> None:
        self.sizes, self.samples = sizes, samples or {}
        self._start = posixpath.dirname(manifest_path)
        self._by_key = {name_key(path): path for path in sizes}

    def find(self, name: str) -> str:
        relative = posixpath.normpath(posixpath.join(self._start, name))
        if relative in self.sizes:
            return relative
        # Browsers hide the folder's location, so an absolute path can only be matched by its end.
        parts = name.split("/")
        for path in (relative, *("/".join(parts[n:]) for n in range(len(parts)))):
            if found := self._by_key.get(name_key(path)):
                return found
        raise InputError("The chosen folder has no such file.")


def sample_of(path: Path, size: int) -> int | None:
    """Return a checksum of a few pieces of a file, or None if the file is missing.

    A browser can compute the same checksum quickly for a file of any size.
    """
    try:
        with path.open("rb") as file:
            checksum = 0
            for number in range(SAMPLES):
                file.seek(number * size // SAMPLES)
                checksum = zlib.crc32(file.read(SAMPLE_BYTES), checksum)
            return checksum
    except FileNotFoundError:
        return None


def plan_import(
    study: Study,
    manifest: bytes,
    folder: Folder,
    account: Account,
    include_erased: bool,
    measure_only: bool,
) -> Plan:
    """Plan an import, seeking duplicates and erased codes only in the account's studies.

    With `measure_only`, the rows of a bare manifest are for analysis.
    """
    entries, problems = read_manifest(manifest, settings().max_manifest_rows)
    entries = [replace(entry, shows=as_now_named(entry.shows, study)) for entry in entries]
    is_bare = bool(entries) and all(entry.shows and not entry.shows.expression for entry in entries)
    if is_bare and measure_only:
        entries = [replace(entry, shows=None) for entry in entries]
    planner = _Planner(study, folder, account, include_erased)
    for entry in entries:
        try:
            planner.add(entry)
        except InputError as error:
            problems.append(f"Row {entry.row}, {entry.file}: {error}")
    return replace(planner.plan, problems=problems, is_bare=is_bare)


class _Planner:
    """Plans a manifest's rows in the import's order, remembering what earlier rows would store."""

    def __init__(
        self, study: Study, folder: Folder, account: Account, include_erased: bool
    ) -> None:
        self.plan = Plan()
        self._study, self._folder, self._include_erased = study, folder, include_erased
        self._was_erased = cache(partial(was_erased, asker=account))
        self._sample_of = cache(sample_of)
        self._subject_in = cache(subject_in)
        self._details: dict[str, Details] = {}
        self._first_paths: dict[int, str] = {}  # by size
        # By file, then by subject key: the last row that lists the file, and the file's use so far.
        self._listed: dict[object, dict[str, tuple[Entry, RecordingUse]]] = defaultdict(dict)
        self._stored: dict[int, list[Recording]] = defaultdict(list)  # by size
        in_view = Subject.study_id.in_([each.id for each in studies_edited_by(account)])
        for recording in db.session.scalars(select(Recording).join(Subject).where(in_view)):
            self._stored[recording.size].append(recording)

    def add(self, entry: Entry) -> None:
        key, study = entry.subject.casefold(), self._study
        if entry.study and entry.study.casefold() != study.name.casefold():
            raise InputError(f"It is for the study “{entry.study}”, and this is “{study.name}”.")
        if self._was_erased(key):
            self.plan.erased.setdefault(key, entry.subject)
            if not self._include_erased:
                raise ErasedSubject(entry.subject)
        path = self._folder.find(entry.file)
        check_size(size := self._folder.sizes[path])
        subject = self._subject_in(study, entry.subject)
        known = self._details.get(key) or (Details.of(subject) if subject else Details())
        details = known.completed_by(entry.details)

        copies = self._stored_copies(path, size)
        own = next((copy for copy in copies if copy.subject is subject), None)
        listed = self._listed[size, self._folder.samples.get(path, path)]
        earlier, use = listed.get(key, (None, RecordingUse.of(own) if own else RecordingUse()))
        if own and own.whole_segment and not own.for_analysis and entry.shows is None:
            raise InputError("It is stored as calibration. Remove it, and import it again.")
        if own and (clash := RecordingUse.of(own).clash_with(entry.shows, entry.visit)):
            raise InputError(f"The same file is already stored as “{own.name}”, {clash}.")
        if earlier and (clash := use.clash_with(entry.shows, entry.visit)):
            raise InputError(f"An earlier row has the same file, {clash}.")

        notes = [f"same file as row {earlier.row}"] if earlier else []
        if own and (note := check_listed_offset(own, entry.offset)):
            notes.append(note)
        if own and (note := check_listed_seat(own, entry.seat)):
            notes.append(note)
        use = _extended(use, entry.shows, entry.visit)
        if use.shows and use.for_analysis:
            notes.append("both calibration and analysis")
        others = {copy.subject.code_key: copy.subject.code for copy in copies}
        others |= {other: row.subject for other, (row, _) in listed.items()}
        if codes := [code for other, code in others.items() if other != key]:
            notes.append(f"same video as {some_of(codes)}")
        listed[key], self._details[key] = (entry, use), details
        if subject is None:
            self.plan.new_subjects.add(key)
        self.plan.rows.append(Planned(entry, path, own is not None, notes))

    def _stored_copies(self, path: str, size: int) -> list[Recording]:
        """Return the stored recordings that match a file by sample checksum, or else by name."""
        first = self._first_paths.setdefault(size, path)
        if self._stored[size] or first != path:
            self.plan.to_sample |= {first, path}
        sample, name = self._folder.samples.get(path), shown_name(posixpath.basename(path))

        def is_copy(recording: Recording) -> bool:
            if sample is None or (stored := self._sample_of(recording.original, size)) is None:
                return name_key(recording.name) == name_key(name)
            return stored == sample

        return list(filter(is_copy, self._stored[size]))


def _extended(use: RecordingUse, shows: CalibrationLabel | None, visit: str | None) -> RecordingUse:
    return RecordingUse(use.shows or shows, use.visit or visit, use.for_analysis or shows is None)
