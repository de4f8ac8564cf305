"""Whom a new table is for, by its file's name, by the importer's word, and by its own columns."""

from collections.abc import Sequence
from dataclasses import dataclass

from engine.errors import InputError
from femap.events.bids import subject_in_name, visit_in_name
from femap.events.table import EventTable, rows_named
from femap.names import name_key, optional_name, tidy_visit
from webapp.analyses.span_tables import UNKNOWN_FOLDER
from webapp.markers.placement import MarkerRow, Scope, file_key, name_keys, scopes_about
from webapp.recordings.models import Recording
from webapp.subjects.models import Subject


@dataclass(frozen=True)
class Target:
    """Whom the importer said that the tables are for."""

    subject: str | None = None
    visit: str | None = None
    recording: str | None = None
    only: Recording | None = None  # on whose page they are imported


class Narrower:
    def __init__(
        self, subjects: Sequence[Subject], recordings: Sequence[Recording], target: Target
    ) -> None:
        self._codes = {subject.code_key: subject.code for subject in subjects}
        self._visits = {name_key(r.visit): r.visit for r in recordings if r.visit}
        self._recordings, self._target = recordings, target

    def narrow(
        self, file_name: str, table: EventTable, rows: list[MarkerRow]
    ) -> tuple[list[MarkerRow], str, list[str]]:
        """The rows with their new scopes, whom those were narrowed to in words, and notes."""
        subject, visit = self._subject(file_name), self._visit(file_name)
        file, notes = self._file(subject), []
        if table.media and not (subject or visit or file):
            if self._are_named(table.media):
                file = table.media
            else:
                notes.append(
                    f"It was coded on “{table.media}”, which is no recording's name, so it is "
                    "for every recording. If it is for one, remove it and import it for that one."
                )
        named = {row.scope.subject_key for row in rows}
        if subject and not table.is_plain and len(named) == 1 and not named & {*self._codes}:
            # A stimulus program has its own number for the participant.
            rows = [row._replace(scope=row.scope._replace(subject_key="")) for row in rows]
        wanted = Scope(subject, "", visit, file)
        scopes = {scope: _within(scope, wanted) for scope in {row.scope for row in rows}}
        words = {"subject": self._codes.get(subject), "visit": visit, "recording": file}
        if only := self._target.only:
            own = self._about(only, [scope for scope, within in scopes.items() if within], rows)
            scopes = dict.fromkeys(own, Scope(subject, recording_id=only.id))
            words |= {"visit": "", "recording": only.name}
        whom = ", ".join(f"{what} {name}" for what, name in words.items() if name)
        kept = [row._replace(scope=scope) for row in rows if (scope := scopes.get(row.scope))]
        if not kept:
            raise InputError(f"No row of that table is about {whom}.")
        if not only and (others := [row.number for row in rows if not scopes[row.scope]]):
            notes.append(f"{rows_named(others)}: left out for not being about {whom}.")
        return kept, whom, notes

    def _subject(self, file_name: str) -> str:
        only = self._target.only
        given = only.subject.code_key if only else name_key(self._target.subject)
        if given and given not in self._codes:
            raise InputError(f"The study has no subject “{self._target.subject}”.")
        return subject_in_name(file_name, self._codes, given)

    def _visit(self, file_name: str) -> str:
        only, typed = self._target.only, tidy_visit(self._target.visit)
        given = name_key(only.visit if only else typed)
        if given and given not in self._visits:
            raise InputError(f"No recording of the study has the visit “{typed}”.")
        if not given and (only or self._target.recording):
            return ""
        return self._visits.get(visit_in_name(file_name, self._visits, given), "")

    def _file(self, subject: str) -> str:
        file = optional_name(self._target.recording, "recording", 1000) or ""
        if file and not self._are_named(file, subject):
            whose = self._codes.get(subject, "The study")
            raise InputError(f"{whose} has no recording for analysis called “{file}”.")
        return file

    def _are_named(self, file: str, subject: str = "") -> bool:
        key, scopes = file_key(file), [Scope(subject, file=file)]
        return any(
            r.for_analysis and key in name_keys(r) and scopes_about(r, scopes, ())[0]
            for r in self._recordings
        )

    def _about(self, only: Recording, scopes: list[Scope], rows: list[MarkerRow]) -> list[Scope]:
        siblings = [r for r in self._recordings if r.subject_id == only.subject_id]
        about, unclear = scopes_about(only, scopes, siblings)
        if unclear:
            number = next(row.number for row in rows if row.scope in unclear)
            raise InputError(
                f"Row {number} may be about another recording: {UNKNOWN_FOLDER}. "
                "Import a table with only this recording's rows, and no recording column."
            )
        return about


def _within(scope: Scope, wanted: Scope) -> Scope | None:
    """What both cover; None if that is nothing."""
    files = file_key(scope.file), file_key(wanted.file)
    is_same_file = any(a in (b, b.rpartition(".")[0]) for a, b in (files, files[::-1]))
    if (
        len({scope.subject_key, wanted.subject_key} - {""}) > 1
        or len({name_key(scope.visit), name_key(wanted.visit)} - {""}) > 1
        or (all(files) and not is_same_file)
    ):
        return None
    return Scope(
        wanted.subject_key or scope.subject_key,
        scope.group,
        wanted.visit or scope.visit,
        max(scope.file, wanted.file, key=len),
    )
