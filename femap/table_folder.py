"""A folder with one table for each file, which several processes may fill at once.

A hidden folder in it has a record for each table: whose it is, and what it was made from. A process
holds a file's lock while it works on it, and the system frees that however the process ends. Every
step leaves a state from which the next run can go on.
"""

import json
import os
import shutil
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import asdict, dataclass, replace
from itertools import count
from pathlib import Path
from typing import Any, Literal, NamedTuple

from filelock import FileLock, Timeout

from engine.errors import InputError
from femap.analysis import RECORDING
from femap.columns import csv_pieces
from femap.files import checksum_of, first_bytes, naming_os_errors, write_output
from femap.names import name_key
from femap.table_names import TableName, digest, shared_names, table_names

RECORDS = ".femap"
_HEAD = 24  # bytes, which tell a table that was changed from another kind of file


class MeasuredRows(NamedTuple):
    """A file's table as CSV, with the notes about the file."""

    shortfall: str | None
    notes: list[str]
    csv: Iterable[bytes]  # the first piece is the header


class Outcome(NamedTuple):
    """What became of a file.

    Attributes:
        state: `busy` means that another process has it, and a later outcome follows.
        table: its path within the folder.
        shortfall: what to say of a file that is cut off, also when it is skipped.
    """

    file: Path
    state: Literal["measured", "skipped", "busy", "failed"]
    table: str = ""
    shortfall: str | None = None
    notes: tuple[str, ...] = ()
    error: Exception | None = None


class Stamp(NamedTuple):
    """A file's checksum, with its size and times. While those are unchanged, so is the checksum."""

    checksum: str = ""
    status: tuple[int, ...] = ()

    def renewed(self, path: Path) -> "Stamp":
        status = _status(path)  # first, so that a change during the reading shows later
        return self if status == self.status else Stamp(checksum_of(path), status)


@dataclass(frozen=True)
class TableRecord:
    """The record of a table: which file it belongs to, and what it was made from.

    Attributes:
        source: the file's path from the folder. It is empty if the name fits several files.
        recipe: all else that the table depends on, by what a message calls it.
        head: how the table begins; empty until there is one.
        replaced: the checksum of the table before, which a kill may have left in place.
    """

    name: str
    source: str = ""
    recording: str = ""
    content: Stamp = Stamp()  # noqa: RUF009
    recipe: dict[str, Any] | None = None
    table: Stamp = Stamp()  # noqa: RUF009
    head: str = ""
    replaced: str = ""
    shortfall: str | None = None


class TableFolder:
    """Names, writes and recognises tables. All paths are absolute.

    Args:
        files: those of this run. A name that fits two of them is given to neither.
        recipe: as in `TableRecord`, in JSON's types.
    """

    def __init__(self, folder: Path, files: Iterable[Path], recipe: dict[str, Any]) -> None:
        self._folder, self._records = folder, folder / RECORDS
        self._shared, self._recipe = shared_names(files), recipe

    def finished(self, file: Path) -> Outcome | None:
        """Return the outcome of a file that is plainly done, without reading it or its table."""
        with suppress(OSError):
            record = next(self._records_of(file), None)
            if record and record.recipe == self._recipe and not self._is_shared(record):
                now = _status(file), _status(self._folder / record.name)
                if now == (record.content.status, record.table.status):
                    return Outcome(file, "skipped", record.name, record.shortfall)
        return None

    def prepare(self) -> None:
        """Make the folder, and refuse one that cannot be written."""
        with naming_os_errors(self._folder):
            self._records.mkdir(parents=True, exist_ok=True)
            with self._lock("names"):
                pass

    def update(self, file: Path, make: Callable[[str], MeasuredRows], *, wait: bool) -> Outcome:
        """Give the file a table that is up to date. `make` is told the recording's name."""
        lock = self._lock(digest(self._source(file)))
        try:
            lock.acquire(blocking=wait)
        except Timeout:
            return Outcome(file, "busy")
        try:
            return self.finished(file) or self._update(file, make)
        finally:
            lock.release()

    def _update(self, file: Path, make: Callable[[str], MeasuredRows]) -> Outcome:
        content = next(self._records_of(file), TableRecord("")).content.renewed(file)
        with self._lock("names"):
            record, former = self._claim(file, content)
        self._check(record)
        notes: list[str] = []
        state: Literal["measured", "skipped"] = "skipped"
        if not (fault := self._fault(record, content)):
            table = record.table.renewed(self._folder / record.name)
            self._save(record := replace(record, content=content, table=table))
        elif former and not self._fault(former, content):
            rows = _renamed(self._folder / former.name, former.recording, record.recording)
            record = self._publish(record, content, MeasuredRows(former.shortfall, [], rows), notes)
        else:
            state, made = "measured", make(record.recording)
            made = made._replace(csv=_unless_changed(made.csv, file, content))
            notes += [f"It was measured again, since {fault}."] * bool(record.head) + made.notes
            record = self._publish(record, content, made, notes)
        if former:
            if self._is_own(former):
                (self._folder / former.name).unlink()
            self._save(TableRecord(former.name))
            notes.append(f"Its table is now {record.name}, since {former.name} fits several files.")
        return Outcome(file, state, record.name, record.shortfall, tuple(notes))

    def _claim(self, file: Path, content: Stamp) -> tuple[TableRecord, TableRecord | None]:
        """Return the file's record, and any that it must give up since the name is shared."""
        source = self._source(file)
        found = {name: self._read(name.key) for name in table_names(file)}
        own = [record for record in found.values() if record and record.source == source]
        for name, record in found.items():
            if not own and record and self._was_moved(record, name, content):
                own = [self._save(replace(record, source=source))]
        former = next(filter(self._is_shared, own), None)
        if kept := [record for record in own if not self._is_shared(record)]:
            return kept[0], former
        name = self._free_name(source, found)
        return self._save(TableRecord(name.table, source, name.recording, content)), former

    def _free_name(self, source: str, found: dict[TableName, TableRecord | None]) -> TableName:
        others = [each for each in found.values() if each and each.source not in ("", source)]
        recordings = {record.recording for record in others}
        # Folder names cannot tell talk.mov from a talk.mp4 beside it, so use the suffix.
        has_twin = any(Path(each.source).parent == Path(source).parent for each in others)
        for name, record in found.items():
            if record or name.recording in recordings or (has_twin and not name.has_suffix):
                continue
            if name.key not in self._shared:
                return name
            self._save(TableRecord(name.table))  # reserve it, so that no later file takes it
        raise InputError("Every name for its table is taken. Choose another folder.")

    def _was_moved(self, record: TableRecord, name: TableName, content: Stamp) -> bool:
        """Return whether the record is of this same file, at a path where it no longer is."""
        is_same = (record.recording, record.content.checksum) == (name.recording, content.checksum)
        return is_same and not os.path.lexists(self._folder / record.source)

    def _fault(self, record: TableRecord, content: Stamp) -> str | None:
        """Return why the record's table must be made again, or None if it is up to date."""
        if record.recipe is None or not (path := self._folder / record.name).is_file():
            return "its table was missing"
        if content.checksum != record.content.checksum:
            return "the file has changed"
        if changed := [
            what for what, now in self._recipe.items() if record.recipe.get(what) != now
        ]:
            return f"its table was made with {changed[0]}"
        if record.table.renewed(path).checksum != record.table.checksum:
            return "its table was cut short or changed"
        return None

    def _is_own(self, record: TableRecord) -> bool:
        """Return whether the record's table exists, unchanged since it was written."""
        path, written = self._folder / record.name, (record.table.checksum, record.replaced)
        return path.is_file() and record.table.renewed(path).checksum in written

    def _check(self, record: TableRecord) -> None:
        """Raise if the table's path holds anything but the record's table, whole or not."""
        if not os.path.lexists(path := self._folder / record.name) or self._is_own(record):
            return
        head = record.head.encode()
        if not (head and path.is_file() and head.startswith(first_bytes(path, _HEAD))):
            raise InputError(
                f"{path} is not known as its table, so it is left as it is. Move it away, or "
                "choose another folder."
            )

    def _publish(
        self, record: TableRecord, content: Stamp, made: MeasuredRows, notes: list[str]
    ) -> TableRecord:
        path = self._folder / record.name
        # One name for each file, so that the next run removes what a kill has left.
        draft = self._records / f"{digest(record.source)}.partial"
        try:
            with naming_os_errors(path):
                with draft.open("wb") as file:
                    file.writelines(made.csv)
                    file.flush()
                    os.fsync(file.fileno())
                self._check(record)  # again, since reading takes long
                earlier = record.table.renewed(path).checksum if path.exists() else ""
                if earlier:
                    with suppress(OSError):  # not every file system has permissions
                        shutil.copymode(path, draft)
                    if not self._is_own(record) and not _begins_with(draft, path):
                        notes.append(f"The changed table is kept as {_set_aside(path).name}.")
                record = replace(
                    record,
                    content=content,
                    recipe=self._recipe,
                    table=Stamp(checksum_of(draft)),
                    head=first_bytes(draft, _HEAD).decode(),
                    replaced=earlier,
                    shortfall=made.shortfall,
                )
                path.parent.mkdir(parents=True, exist_ok=True)
                self._save(record)  # first, or a kill would leave a table that nobody owns
                draft.replace(path)
                table = record.table._replace(status=_status(path))
                return self._save(replace(record, table=table, replaced=""))
        finally:
            draft.unlink(missing_ok=True)

    def _source(self, file: Path) -> str:
        """Return the file's path from the folder, so that a project can be moved or remounted."""
        real = file.parent.resolve() / file.name
        try:
            return Path(os.path.relpath(real, self._folder)).as_posix()
        except ValueError:  # on another drive
            return real.as_posix()

    def _records_of(self, file: Path) -> Iterator[TableRecord]:
        source, records = self._source(file), (self._read(name.key) for name in table_names(file))
        return (record for record in records if record and record.source == source)

    def _is_shared(self, record: TableRecord) -> bool:
        return name_key(record.name) in self._shared

    def _read(self, key: str) -> TableRecord | None:
        try:
            stored = json.loads((self._records / f"{digest(key)}.json").read_bytes())
            for field in ("content", "table"):
                checksum, status = stored[field]
                stored[field] = Stamp(checksum, tuple(status))
            return TableRecord(**stored)
        except (FileNotFoundError, ValueError, TypeError, KeyError):
            return None  # a damaged record proves nothing, so its table is left alone

    def _save(self, record: TableRecord) -> TableRecord:
        path = self._records / f"{digest(name_key(record.name))}.json"
        write_output(path, [json.dumps(asdict(record)).encode()])
        return record

    def _lock(self, name: str) -> FileLock:
        return FileLock(self._records / f"{name}.lock")


def _status(path: Path) -> tuple[int, ...]:
    """Return a file's size, mtime and ctime. The ctime shows changes that keep the other two."""
    status = path.stat()
    return status.st_size, status.st_mtime_ns, status.st_ctime_ns


def _unless_changed(pieces: Iterable[bytes], file: Path, content: Stamp) -> Iterator[bytes]:
    yield from pieces
    if content.renewed(file).checksum != content.checksum:
        raise InputError("It changed while it was read. Try again once it is complete.")


def _renamed(table: Path, old: str, new: str) -> Iterator[bytes]:
    """Yield a table's lines, with a new name in any `recording` column."""
    pieces = csv_pieces([RECORDING], [{RECORDING.name: [name]} for name in (old, new)])
    heading, before, after = (piece.removesuffix(b"\n") for piece in pieces)
    with table.open("rb") as lines:
        yield (header := next(lines))
        is_named = header.startswith(heading)
        yield from (after + line.removeprefix(before) if is_named else line for line in lines)


def _begins_with(whole: Path, start: Path) -> bool:
    with whole.open("rb") as longer, start.open("rb") as shorter:
        return all(piece == longer.read(len(piece)) for piece in shorter)


def _set_aside(path: Path) -> Path:
    names = (path.with_name(f"{path.name}.changed{number or ''}") for number in count())
    return path.rename(next(name for name in names if not os.path.lexists(name)))
