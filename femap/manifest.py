"""A manifest: a table that says whose each file is and what it shows."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self, Union

from engine.errors import InputError
from femap.files import as_path, is_stream, naming
from femap.labels import CalibrationLabel
from femap.names import first_few, name_key, optional_name, speller, tidy_code, tidy_visit
from femap.spreadsheets import TableRow, read_bytes, read_table

if TYPE_CHECKING:
    import pandas as pd

File = str | PathLike[str]
Recordings = Union[
    Mapping[str | None, File | Iterable[File]],
    File,
    Iterable[File],
    Iterable[Mapping[str, Any]],
    "pd.DataFrame",
]

# What people call these two columns, in manifests and marker tables alike.
SUBJECT_HEADERS = ("subject id", "subject code", "participant", "participant id", "person")
FILE_HEADERS = ("file name", "path", "video")
COLUMNS = {
    "subject": SUBJECT_HEADERS,
    "file": FILE_HEADERS,
    "expression": ("emotion",),
    "pattern": (),
    "purpose": (),
    "pair": ("pair id", "dyad", "dyad id"),
}
SIDES = ("left", "right")
MAX_ROWS = 100_000
_TABLE_ENDINGS = {".csv", ".tsv", ".txt", ".xlsx", ".xlsm", ".xls", ".ods"}
_NO_ONE_EXPRESSION = {"none", "mixed", "unknown", "?"}


@dataclass(frozen=True)
class Seat:
    """A recording's place in a conversation.

    Attributes:
        pair: the name that the two partners' recordings share.
        condition: tells a pair's conversations apart, as the visit does.
        face: the side of the picture that the subject is on, if it shows both.
    """

    pair: str | None = None
    condition: str | None = None
    face: str | None = None

    @classmethod
    def parse(cls, given: Mapping[str, str]) -> Self:
        """Read a seat from a manifest's row.

        In a row without a pair, the condition and any face other than left or right are ignored,
        since the lab may use those columns for something else.
        """
        pair, face = _numbered_name(given, "pair"), name_key(given.get("face"))
        if pair and face and face not in SIDES:
            raise InputError(
                f"The face is “{given['face']}”, but must be left or right, as the picture shows "
                "it. Or leave it empty, and pick the face on the recording's page."
            )
        condition = _numbered_name(given, "condition") if pair else None
        return cls(pair, condition, face if face in SIDES else None)


def _numbered_name(given: Mapping[str, str], column: str) -> str | None:
    # a spreadsheet's 2.0 is read as 2, as for a visit
    return tidy_visit(optional_name(given.get(column), column, 40))


def conversation_key(pair: str | None, condition: str | None, visit: str | None) -> tuple[str, ...]:
    """Return what the two recordings of one conversation have in common."""
    return name_key(pair), name_key(condition), name_key(visit)


def conversation_title(pair: str | None, condition: str | None, visit: str | None) -> str:
    return ", ".join(filter(None, [pair, condition, visit and f"visit {visit}"]))


def why_no_pair(subjects: list[str]) -> str | None:
    """Return why recordings of these subjects do not make a pair, or None if they do."""
    if len(subjects) == 1:
        return (
            f"has only {subjects[0]}. Their partner is missing, or has another pair, condition or "
            "visit"
        )
    if len(set(map(name_key, subjects))) < len(subjects):
        return (
            f"has several recordings of one person, among {first_few(subjects)}. Give each "
            "conversation a condition or a visit of its own"
        )
    if len(subjects) > 2:
        return f"has {len(subjects)} people, {first_few(subjects)}, but a pair is two"
    return None


def file_and_use(row: TableRow) -> tuple[str, CalibrationLabel | None]:
    """Return a row's file, with forward slashes, and what it shows (None if for analysis)."""
    file = row.values["file"].replace("\\", "/")
    if not file or "\0" in file:
        raise InputError("No file is named.")
    purpose = row.optional("purpose")
    if purpose.lower() not in ("", "calibration", "analysis"):
        raise InputError(f"The purpose is “{purpose}”, but must be calibration or analysis.")
    if purpose.lower() == "analysis":
        return file, None
    shows = _shows(row.optional("expression"), row.optional("pattern"))
    is_conversation = row.optional("pair") and not (purpose or shows.expression)
    return file, None if is_conversation else shows


def locate(folder: Path, name: str) -> Path:
    """Find a file in a folder, ignoring letter case and how accents are encoded.

    Windows and macOS ignore both, so a manifest written there must work elsewhere too.
    """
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


def calibration_files(
    recordings: Recordings, subject: str | None
) -> tuple[str | None, list[tuple[Path, CalibrationLabel]]]:
    """Return the subject's code and their files, from any of the forms that `discover` takes."""
    subject, recordings = subject and tidy_code(subject), _unless_unnamed(recordings)
    if isinstance(recordings, Mapping):
        listed = [
            (as_path(file), _shows(str(expression or ""), ""))
            for expression, files in recordings.items()
            for file in (
                files if isinstance(files, Iterable) and not isinstance(files, str) else [files]
            )
        ]
    else:
        subject, listed = _from_rows(*_rows(recordings), subject)
    if not listed:
        raise InputError("There is no calibration recording among those given.")
    as_first = speller([])
    return subject, [
        (path, CalibrationLabel(s.expression and as_first(s.expression), s.pattern))
        for path, s in listed
    ]


def _unless_unnamed(recordings: Any) -> Any:
    """Return plain files as a dictionary with no expression, and any other form as it is."""
    if isinstance(recordings, str | PathLike):
        return recordings if _is_manifest(as_path(recordings)) else {None: recordings}
    is_whole = isinstance(recordings, Mapping) or hasattr(recordings, "columns")
    if is_whole or not isinstance(recordings, Iterable):
        return recordings
    listed = list(recordings)
    is_file = [isinstance(each, str | PathLike) for each in listed]
    if any(is_file) and not all(is_file):
        raise InputError(
            "List either files or a manifest's rows. To mix posed recordings with others, give "
            'a dictionary, such as {"happiness": "smile.mp4", None: ["interview.mp4"]}.'
        )
    return {None: listed} if all(is_file) else listed


def _is_manifest(path: Path) -> bool:
    """Return whether a file has a table's ending, or else can be read as a manifest."""
    if path.suffix.lower() in _TABLE_ENDINGS or is_stream(path):
        return True
    try:
        _rows(path)
    except InputError:
        return False
    return True


def _shows(expression: str, pattern: str) -> CalibrationLabel:
    return CalibrationLabel.parse(
        None if expression.lower() in _NO_ONE_EXPRESSION else expression, pattern
    )


def _rows(manifest: Any) -> tuple[list[TableRow], Path]:
    """Return a manifest's rows, and the folder that their paths start from."""
    if isinstance(manifest, str | PathLike):
        path = as_path(manifest)
        with naming(path):
            return read_table(read_bytes(path), COLUMNS, ["file"], MAX_ROWS), path.parent
    import pandas as pd

    try:
        text = pd.DataFrame(manifest).to_csv(index=False)
    except (ValueError, TypeError):
        raise InputError(
            "Give the recordings as a list of files, a dictionary by expression, or a manifest."
        ) from None
    return read_table(text.encode(), COLUMNS, ["file"], MAX_ROWS), Path()


def _from_rows(
    rows: list[TableRow], folder: Path, subject: str | None
) -> tuple[str | None, list[tuple[Path, CalibrationLabel]]]:
    codes = {name_key(row.values["subject"]): row.values["subject"] for row in reversed(rows)}
    known = ", ".join(sorted(codes.values()))
    if subject is None and len(codes) > 1:
        raise InputError(f"A model is of one person. Pass `subject` as one of: {known}.")
    if subject and any(codes):
        if name_key(subject) not in codes:
            raise InputError(f"The manifest has no subject “{subject}”. It has: {known}.")
        rows = [row for row in rows if name_key(row.values["subject"]) == name_key(subject)]
    listed = []
    for row in rows:
        try:
            file, shows = file_and_use(row)
            if shows:
                listed.append((locate(folder, file), shows))
        except InputError as error:
            raise InputError(f"Row {row.number}, {row.values['file']}: {error}") from None
    return rows[0].values["subject"] or subject, listed
