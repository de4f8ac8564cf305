"""What a file's table may be called, in a folder that holds the tables of many files."""

import hashlib
import os
from collections import Counter
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

from femap.names import name_key, shown_name


class TableName(NamedTuple):
    """A table's path within the folder, and what its `recording` column says."""

    table: str
    recording: str
    has_suffix: bool  # the file's own, as in talk.mp4.csv

    @property
    def key(self) -> str:
        """A key that is equal for names that some file systems treat as the same."""
        return name_key(self.table)


def table_names(file: Path) -> Iterator[TableName]:
    """Yield the names for an absolute path, best first. No other file has the last one.

    They are talk.csv, p01/talk.csv and so on, and then the same with talk.mp4.csv.
    """
    *folders, name = (part if part.strip(".") else "_" for part in map(shown_name, file.parts[1:]))
    for has_suffix, base in ((False, Path(name).stem), (True, name)):
        for start in range(len(folders), -1, -1):
            within = "".join(f"{folder}/" for folder in folders[start:])
            yield TableName(f"{within}{base}.csv", within + name, has_suffix)
    unique = f"{name}-{digest(str(file))[:8]}"
    yield TableName(f"{unique}.csv", unique, True)


def shared_names(files: Iterable[Path]) -> set[str]:
    """Return the keys of the names that would fit more than one of the files."""
    counts = Counter(key for file in files for key in {name.key for name in table_names(file)})
    return {key for key, count in counts.items() if count > 1}


def digest(text: str) -> str:
    return hashlib.sha256(os.fsencode(text)).hexdigest()[:32]
