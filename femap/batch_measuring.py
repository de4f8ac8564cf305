"""Measuring many files: into one table, or into a folder with a table for each."""

import os
from collections import Counter
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, ExitStack, closing
from dataclasses import asdict, dataclass
from functools import partial
from pathlib import Path
from typing import Any

from engine.errors import InputError
from engine.face.weights import FaceWeights
from engine.types import Progress, ignore_progress
from engine.versions import MEASUREMENTS, VERSIONS
from engine.video.frames import probe
from engine.video.ticks import DEFAULT_LIMITS, VideoLimits
from femap.batches import files_to_divide, is_long, read_each
from femap.columns import csv_pieces
from femap.face_models import face_weights
from femap.files import checksum_of
from femap.measuring import MeasuredFile, MeasureOptions, RestingFace, person_at_rest
from femap.table_folder import MeasuredRows, Outcome, TableFolder
from femap.table_names import digest

Watch = Callable[[str], AbstractContextManager[Progress]]
"""A function that opens a progress display for the recording of a given name."""


@dataclass(frozen=True)
class Batch:
    """The settings with which a batch of files is measured.

    Attributes:
        rest: a neutral video or still, or a `.femap` file.
        models: the folder of the face models, if it is not the usual one.
    """

    options: MeasureOptions
    rest: Path | None = None
    limits: VideoLimits = DEFAULT_LIMITS
    models: Path | None = None

    def each(
        self, names: dict[Path, str]
    ) -> Generator[Callable[[Progress], MeasuredRows], None, None]:
        """Yield a function for each file, which returns its rows or raises its error.

        `names` maps each file to the name of its recording.
        """
        read = partial(_read_named, self._reader(), names)
        # The points of a long file are too many to hand over in memory.
        kept = partial(filter, is_long) if self.options.points else files_to_divide
        return read_each(partial(_read_whole, read), list(names), kept, read, threaded=True)

    def into(
        self, folder: Path, files: Sequence[Path], watch: Watch
    ) -> Generator[Outcome, None, None]:
        """Give each file a table in the folder, unless it has one, and yield what became of it.

        Files that another process is measuring come last. They are waited for, and taken over if
        that process is killed.
        """
        given = _distinct(files)
        tables = TableFolder(folder.resolve(), _without_sidecars(given), self._recipe())
        with closing(self._outcomes(tables, list(given), watch)) as outcomes:
            for outcome in outcomes:
                yield outcome._replace(file=given[outcome.file])

    def _outcomes(
        self, tables: TableFolder, files: list[Path], watch: Watch
    ) -> Generator[Outcome, None, None]:
        pending, busy = [], []
        for file in files:
            if outcome := tables.finished(file):
                yield outcome
            else:
                pending.append(file)
        if not pending:
            return
        tables.prepare()
        update = partial(_update, tables, self._reader())
        here = partial(update, watch=watch)
        with closing(read_each(update, pending, read_here=here, threaded=True)) as results:
            for file, result in zip(pending, results, strict=True):
                if (outcome := _tried(file, result)).state == "busy":
                    busy.append(outcome)
                else:
                    yield outcome
        for outcome in busy:
            if not tables.finished(outcome.file):
                yield outcome
            yield _tried(outcome.file, partial(here, outcome.file, wait=True))

    def _recipe(self) -> dict[str, Any]:
        columns = [(column.name, column.decimals) for column in self.options.columns]
        return {
            "other options": asdict(self.options),
            "another face at rest": self.rest and checksum_of(self.rest),
            "another version": [*(VERSIONS[stage] for stage in MEASUREMENTS), digest(str(columns))],
        }

    def _reader(self) -> "_Reader":
        weights, mirrored = face_weights(self.models), self.options.mirrored
        person = person_at_rest(self.rest, weights, mirrored, self.limits) if self.rest else None
        return _Reader(weights, self.options, person, self.limits)


@dataclass(frozen=True)
class _Reader:
    """All that a helper process needs to measure a file."""

    weights: FaceWeights
    options: MeasureOptions
    person: RestingFace | None
    limits: VideoLimits

    def read(self, file: Path, recording: str, progress: Progress) -> MeasuredRows:
        def csv(cleanup: ExitStack) -> Iterator[bytes]:
            with cleanup:
                yield from csv_pieces(self.options.columns, found.parts(recording))

        with ExitStack() as cleanup:
            found = MeasuredFile(file, self.weights, self.options, self.person, self.limits)
            cleanup.enter_context(found).read(progress)
            return MeasuredRows(found.shortfall, found.notes, csv(cleanup.pop_all()))


def _read_named(
    reader: _Reader, names: dict[Path, str], file: Path, progress: Progress
) -> MeasuredRows:
    return reader.read(file, names[file], progress)


def _read_whole(
    read: Callable[[Path, Progress], MeasuredRows], file: Path, progress: Progress
) -> MeasuredRows:
    found = read(file, progress)
    return found._replace(csv=list(found.csv))


def _update(
    tables: TableFolder,
    reader: _Reader,
    file: Path,
    progress: Progress,
    watch: Watch | None = None,
    wait: bool = False,
) -> Outcome:
    def make(recording: str) -> MeasuredRows:
        with ExitStack() as stack:
            shown = stack.enter_context(watch(recording)) if watch else progress
            return reader.read(file, recording, shown)

    if outcome := tables.finished(file):  # another job may have finished it since this one began
        return outcome
    probe(file, reader.limits)  # a file that is no video must not take a video's name
    return tables.update(file, make, wait=wait)


def _tried(file: Path, work: Callable[[Progress], Outcome]) -> Outcome:
    try:
        return work(ignore_progress)
    except Exception as error:
        return Outcome(file, "failed", error=error)


def _distinct(files: Iterable[Path]) -> dict[Path, Path]:
    """Return each file once, by its absolute path, with the path as it was given."""
    found: dict[Path, tuple[Path, Path]] = {}
    for file in files:
        real = Path(os.path.realpath(file.parent), file.name)
        # A table is named after the folders as they were given. A path with ".." may pass through a
        # link, so it is resolved instead.
        found.setdefault(real, (real if ".." in file.parts else file.absolute(), file))
    return dict(found.values())


def _without_sidecars(files: Iterable[Path]) -> list[Path]:
    """Leave out files such as a talk.json or talk.wav beside talk.mp4.

    They would otherwise force a longer name on the video's table.
    """
    stems = Counter((file.parent, file.stem) for file in files)
    return [file for file in files if stems[file.parent, file.stem] == 1 or _has_picture(file)]


def _has_picture(file: Path) -> bool:
    try:
        return bool(probe(file))
    except (InputError, OSError):
        return False
