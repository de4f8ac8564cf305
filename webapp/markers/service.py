"""Importing, replacing and removing a study's marker tables."""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import pandas as pd
from sqlalchemy import delete, insert, select, update

from engine.errors import InputError
from engine.video.frames import RATE
from femap.events import event_frame
from femap.names import name_key, speller
from webapp.analyses.models import SpanKind
from webapp.analyses.span_tables import (
    ADD,
    CHANGED_MEANWHILE,
    SpanRow,
    about_row,
    numbered,
    read_span_table,
    rows_for_one,
    same_name,
)
from webapp.analyses.spans import Mark, add_spans, names_in_study
from webapp.database import db, lock_row
from webapp.markers.models import Marker, MarkerTable, Omission
from webapp.markers.placement import (
    MarkerRow,
    Outcome,
    Placement,
    markers_on,
    place_table,
    stored_rows,
)
from webapp.markers.reports import MarkerReport, report_on, tables_of
from webapp.messages import counted
from webapp.recordings.models import Recording
from webapp.recordings.service import recordings_of
from webapp.recordings.times import check_end
from webapp.studies.models import Study
from webapp.subjects.models import Subject
from webapp.subjects.service import begin_change, subjects_of


@dataclass(frozen=True)
class Contents:
    """A table's rows, and where they land today."""

    name: str
    rows: list[MarkerRow]
    placements: list[Placement]

    @property
    def report(self) -> MarkerReport:
        return report_on((source.row.number for source in self.rows), self.placements)

    @property
    def recordings(self) -> set[str]:
        return {placement.recording.id for placement in self.placements}

    @property
    def landings(self) -> dict[int, list[str]]:
        """The ids of the recordings that get a marker, by the row's number."""
        landings = defaultdict(list)
        for each in self.placements:
            if each.mark:
                landings[each.source.row.number].append(each.recording.id)
        return landings

    @property
    def stimuli(self) -> set[tuple[str, str]]:
        """(recording's id, stimulus's key) pairs."""
        return {(each.recording.id, name_key(each.source.row.name)) for each in self.placements}


def contents_of(table: MarkerTable, only: Recording | None = None) -> Contents:
    own = [Marker.recording_id == only.id] if only else []
    rows = stored_rows(Marker.table_id == table.id, *own)[table.id]
    return Contents(table.name, rows, list(place_table(subjects_of(table.study), rows)))


def read_markers(
    study: Study, data: bytes, file_name: str, only: Recording | None = None
) -> Contents:
    """Check a table against the study's recordings, or against `only` one. Nothing is stored."""
    rows = read_span_table(data, SpanKind.MARKER)
    if only:
        key, own = only.subject.code_key, rows_for_one(only, rows, recordings_of(only.subject))
        sources = [MarkerRow(SpanRow(*row[:4], key), only.id) for row in own]
    else:
        sources = [MarkerRow(row) for row in rows]
    placements = list(place_table(subjects_of(study), sources))
    longest: dict[int, int] = defaultdict(int)
    for each in placements:
        number = each.source.row.number
        longest[number] = max(longest[number], each.recording.ticks)
    longest_of_all = max(longest.values(), default=0)
    for row in (source.row for source in sources):
        if ticks := longest[row.number]:
            with about_row(row.number):
                # A row that its own recordings stop short of is only skipped.
                check_end(row.end, ticks if row.start < ticks else longest_of_all)
    checked = [each._replace(is_checked=longest[each.row.number] > 0) for each in sources]
    return Contents(file_name, checked, placements)


def table_named(study: Study, name: str) -> MarkerTable:
    tables = tables_of(study)
    found = [t for t in tables if t.name == name] or [
        t for t in tables if name_key(t.name) == name_key(name)
    ]
    if not found:
        known = ", ".join(f"“{table.name}”" for table in tables) or "none"
        raise InputError(f"There is no marker table “{name}”. The study's tables: {known}.")
    return found[0]


def earlier_version(study: Study, new: Contents) -> MarkerTable | None:
    """The table of the same name, unless the two are about different recordings altogether.

    Labs keep an events.csv in each subject's folder, and none of those corrects another.
    """
    for table in tables_of(study):
        if re.fullmatch(rf"{re.escape(name_key(new.name))}( \(\d+\))?", name_key(table.name)):
            old = contents_of(table).recordings
            if not old or not new.recordings or old & new.recordings:
                return table
    return None


def tables_imported_on(recording: Recording) -> list[MarkerTable]:
    own = set(db.session.scalars(select(Marker.table_id).filter_by(recording_id=recording.id)))
    return [table for table in tables_of(recording.study) if table.id in own]


def add_table(
    study: Study, new: Contents, author_id: str | None, replaces: str, only: Recording | None = None
) -> list[str]:
    """Returns what was done, then any notices.

    `replaces` is an earlier table's id, `ADD`, or empty if the person was not asked. For `only`
    one recording, just that recording's rows are replaced.
    """
    _lock_study(study)
    earlier = {t.id: t for t in (tables_imported_on(only) if only else tables_of(study))}
    went, omitted = "", set()
    if replaces in earlier:
        old = contents_of(earlier[replaces], only)
        went = f" It replaces {_describe(old)}."
        omitted = {_identity(each) for each in old.placements if each.outcome == Outcome.OMITTED}
        _delete(earlier[replaces], only)
    elif replaces not in ("", ADD):
        raise InputError(CHANGED_MEANWHILE)
    elif not replaces and numbered(new.name, (t.name for t in earlier.values())) != new.name:
        raise InputError(same_name(new.name))

    others = tables_of(study)
    table = _store(study, new, numbered(new.name, (t.name for t in others)), author_id)
    again = [each for each in contents_of(table).placements if _identity(each) in omitted]
    db.session.add_all(Omission(marker_id=p.source.id, recording_id=p.recording.id) for p in again)
    stored = contents_of(table)
    notices = stored.report.notices + clashes(stored, others)
    if lost := len(omitted - set(map(_identity, again))):
        notices.append(
            f"{counted(lost, 'marker')} had been taken off a recording by hand, and the new table "
            "has no such row. Take its successor off again if that still holds."
        )
    done = f"Added “{table.name}”: {stored.report.reach}.{went}"
    return [done, *notices]


def clashes(new: Contents, others: Sequence[MarkerTable]) -> list[str]:
    """A notice for each table that the new one may be a correction of."""
    stimuli = new.stimuli
    return [
        f"“{table.name}” puts markers of the same names on the same recordings. Both tables count, "
        "unless you replace or remove one."
        for table in others
        if contents_of(table).stimuli & stimuli
    ]


def remove_table(table: MarkerTable) -> str:
    """Returns a sentence that says what was removed."""
    _lock_study(table.study)
    went = _describe(contents_of(table))
    _delete(table)
    return f"Removed {went}."


def add_marker(recording: Recording, mark: Mark, author_id: str) -> None:
    name = speller(_known_names(recording.study))(mark.name)
    add_spans(recording, SpanKind.MARKER, [mark._replace(name=name)], author_id)


def set_omitted(marker: Marker, recording: Recording, is_omitted: bool) -> None:
    pair = {"marker_id": marker.id, "recording_id": recording.id}
    begin_change(recording.subject_id)
    db.session.execute(delete(Omission).filter_by(**pair))
    if is_omitted:
        db.session.add(Omission(**pair))


def _lock_study(study: Study) -> None:
    """A table changes every subject's results, so all are locked, and their revisions rise."""
    ids = select(Subject.id).filter_by(study_id=study.id).order_by(Subject.id)
    db.session.execute(ids.with_for_update(key_share=True))  # in one order, against deadlocks
    db.session.execute(
        update(Subject).filter_by(study_id=study.id).values(revision=Subject.revision + 1)
    )
    lock_row("study", study.id)
    db.session.expire_all()


def _store(study: Study, new: Contents, name: str, author_id: str | None) -> MarkerTable:
    spell = speller(_known_names(study))
    table = MarkerTable(study_id=study.id, name=name, author_id=author_id)
    db.session.add(table)
    db.session.flush()
    values = [
        row._replace(name=spell(row.name))._asdict()
        | {"table_id": table.id, "recording_id": recording_id, "is_checked": is_checked}
        for row, recording_id, is_checked, _ in new.rows
    ]
    db.session.execute(insert(Marker), values)
    return table


def _delete(table: MarkerTable, only: Recording | None = None) -> None:
    rows = delete(Marker).filter_by(table_id=table.id)
    db.session.execute(rows.filter_by(recording_id=only.id) if only else rows)
    delete_empty_tables(table.study_id)


def delete_empty_tables(study_id: str) -> None:
    has_rows = select(Marker.id).where(Marker.table_id == MarkerTable.id).exists()
    db.session.execute(delete(MarkerTable).filter_by(study_id=study_id).where(~has_rows))


def _known_names(study: Study) -> list[str]:
    in_tables = select(Marker.name).distinct().join(Marker.table).filter_by(study_id=study.id)
    return [*names_in_study(study, SpanKind.MARKER), *db.session.scalars(in_tables)]


def _identity(placement: Placement) -> tuple[str, str, int, int]:
    row = placement.source.row
    return placement.recording.id, name_key(row.name), row.start, row.end


def _describe(old: Contents) -> str:
    names = list(dict.fromkeys(source.row.name for source in old.rows))
    listed = ", ".join(names[:3]) + (", …" if names[3:] else "")
    return f"“{old.name}” ({listed}), which had {old.report.reach}"


def events_of(recordings: Iterable[Recording]) -> dict[str, pd.DataFrame]:
    """Each recording's markers on its own clock, shaped as `read_events` gives them, by its id."""
    return {
        r.id: event_frame([(s / RATE, (e - s) / RATE, name) for s, e, name in markers_on(r)], {})
        for r in recordings
    }
