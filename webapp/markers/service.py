"""Storing, replacing and removing a study's marker tables, and giving their events."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence

import pandas as pd
from sqlalchemy import ColumnElement, delete, insert, select, update

from engine.errors import InputError
from engine.video.ticks import RATE
from femap.events import event_frame
from femap.events.table import EventTable, Value, first_few
from femap.names import name_key, speller
from webapp.analyses.models import Span, SpanKind
from webapp.analyses.span_tables import ADD, CHANGED_MEANWHILE, numbered, same_name
from webapp.analyses.spans import Mark, add_spans, names_in_study
from webapp.database import db, lock_row, new_id
from webapp.markers.checking import Contents, check_tables
from webapp.markers.models import Marker, MarkerTable, Omission
from webapp.markers.narrowing import Target
from webapp.markers.placement import (
    MarkerRow,
    Outcome,
    Placement,
    Placer,
    placer_for,
    stored_rows,
)
from webapp.markers.reports import MarkerReport, tables_of
from webapp.messages import counted
from webapp.recordings.models import Recording
from webapp.studies.models import Study
from webapp.subjects.models import Subject
from webapp.subjects.service import begin_change

NAMESAKES = "/namesakes"
"""The answer that each new table replaces its earlier version, if it has one."""
_NO_EVENT = (Outcome.OMITTED, Outcome.UNCLEAR, Outcome.FAR_PAST)

_Sources = dict[tuple[float, float | None, str], list[Placement]]
"""For each (onset, duration, name), the rows that give it. None do if it was placed by hand."""


def events_of(recordings: Iterable[Recording]) -> dict[str, pd.DataFrame]:
    """Each recording's markers by onset, on its own clock, shaped as by `read_events`.

    Those that reach outside the recording are whole, as they are in the library.
    """
    subject_ids = {recording.id: recording.subject_id for recording in recordings}
    placements = list(Placer({*subject_ids.values()}).stored(subject_ids, with_further=True))
    query = select(MarkerTable.id, MarkerTable.further_columns)
    query = query.where(MarkerTable.id.in_({each.table_id for each in placements}))
    columns = dict(db.session.execute(query).all())
    found: dict[str, _Sources] = {recording_id: defaultdict(list) for recording_id in subject_ids}
    for each in placements:
        if each.outcome not in _NO_EVENT:
            found[each.recording.id][each.onset, each.row.duration, each.row.name].append(each)
    by_hand = select(Span).where(Span.kind == SpanKind.MARKER, Span.recording_id.in_(subject_ids))
    for span in db.session.scalars(by_hand):
        duration = (span.end - span.start) / RATE
        found[span.recording_id].setdefault((span.start / RATE, duration, span.name), [])
    return {recording_id: _frame(sources, columns) for recording_id, sources in found.items()}


def _frame(sources: _Sources, columns: Mapping[str, Sequence[str]]) -> pd.DataFrame:
    """`columns` are the names of each table's further ones."""
    events = sorted(sources, key=lambda event: (event[0], event[2], event[1] or 0))
    further: dict[str, list[Value]] = defaultdict(lambda: [None] * len(events))
    for index, event in enumerate(events):
        for each in sources[event]:
            for name, value in zip(columns[each.table_id], each.row.further or (), strict=True):
                further[name][index] = value
    return event_frame(events, further)


def contents_of(table: MarkerTable, placer: Placer, only: Recording | None = None) -> Contents:
    own = [Marker.recording_id == only.id] if only else []
    rows = stored_rows(Marker.table_id == table.id, *own)[table.id]
    return Contents(table.name, rows, list(placer.place({table.id: rows})), table.narrowed_to)


def table_named(study: Study, name: str) -> MarkerTable:
    tables = tables_of(study)
    found = [t for t in tables if t.name == name] or [
        t for t in tables if name_key(t.name) == name_key(name)
    ]
    if not found:
        known = ", ".join(f"“{table.name}”" for table in tables) or "none"
        raise InputError(f"There is no marker table “{name}”. The study's tables: {known}.")
    return found[0]


def tables_imported_on(recording: Recording) -> list[MarkerTable]:
    own = set(db.session.scalars(select(Marker.table_id).filter_by(recording_id=recording.id)))
    return [table for table in tables_of(recording.study) if table.id in own]


def add_tables(
    study: Study,
    tables: Sequence[tuple[str, EventTable]],
    target: Target,
    author_id: str | None,
    replaces: str,
) -> list[str]:
    """Store all of them or none. Returns what was done, then any notices.

    `replaces` is an earlier table's id, `NAMESAKES`, `ADD`, or empty if the person was not asked.
    On a recording's own page, just that recording's rows are replaced.
    """
    _lock_study(study)
    placer = placer_for(study.id)
    news = check_tables(study, placer, tables, target)
    going = replaced_by(study, placer, news, replaces, target.only)
    if not replaces and going:
        raise InputError(same_name(next(iter(going.values())).name))
    notices = notices_on(study, placer, news, going)
    omitted = {
        _identity(each)
        for old in going.values()
        for each in old.placements
        if each.outcome == Outcome.OMITTED
    }
    own = [Marker.recording_id == target.only.id] if target.only else []
    _delete_rows(study, Marker.table_id.in_(going), *own)
    names = _store(study, news, author_id, omitted)
    _mark_changed(study, [*news, *going.values()])
    if omitted and (lost := omitted - {_identity(p) for new in news for p in new.placements}):
        notices.insert(
            0,
            f"{counted(len(lost), 'marker')} had been taken off a recording by hand, and the new "
            "table has no such row. Take its successor off again if that still holds.",
        )
    added = f"“{names[0]}”" if len(names) == 1 else counted(len(names), "table")
    went = f" It replaces {first_few(list(map(_describe, going.values())))}." if going else ""
    return [f"Added {added}: {reach_of(news)}.{went}", *notices]


def replaced_by(
    study: Study, placer: Placer, news: Sequence[Contents], replaces: str, only: Recording | None
) -> dict[str, Contents]:
    """The tables that would go, by their ids."""
    earlier = {t.id: t for t in (tables_imported_on(only) if only else tables_of(study))}
    if replaces in earlier:
        if news[1:]:
            raise InputError("Only one table can replace one that you choose. Import it alone.")
        return {replaces: contents_of(earlier[replaces], placer, only)}
    if replaces == ADD:
        return {}
    if replaces not in ("", NAMESAKES):
        raise InputError(CHANGED_MEANWHILE)
    namesakes = defaultdict(list)
    for table in earlier.values():
        namesakes[_unnumbered(table.name), "" if only else table.narrowed_to].append(table)
    going = {}
    for new in news:
        for table in namesakes[_unnumbered(new.name), "" if only else new.narrowed_to]:
            # A file that is itself called "events.csv (2)" corrects only the table of that name.
            is_named = name_key(new.name) in (name_key(table.name), _unnumbered(table.name))
            if is_named and table.id not in going:
                old = contents_of(table, placer, only)
                if _overlap(old, new):
                    going[table.id] = old
                    break
    return going


def notices_on(
    study: Study, placer: Placer, news: Sequence[Contents], going: Collection[str]
) -> list[str]:
    """What to know about new tables. One that another may be a correction of is named."""
    names = {table.id: table.name for table in tables_of(study) if table.id not in going}
    reached = {each.recording.id for new in news for each in new.placements}
    holders: dict[tuple[str, str], set[str]] = defaultdict(set)
    for each in placer.stored(reached) if names else ():
        if each.table_id in names:
            holders[each.recording.id, each.row.name.casefold()].add(names[each.table_id])
    notices = []
    for new in news:
        stimuli = {(each.recording.id, each.row.name.casefold()) for each in new.placements}
        own = [*new.notes, *new.report.notices]
        if others := sorted({f"“{name}”" for pair in stimuli for name in holders[pair]}):
            own.append(
                f"{first_few(others)} put{'' if others[1:] else 's'} markers of the same names on "
                "the same recordings. All of them count, unless you replace or remove a table."
            )
        notices += [f"{new.name}: {notice}" if news[1:] else notice for notice in own]
        for pair in stimuli:
            holders[pair].add(new.name)
    return notices


def reach_of(tables: Iterable[Contents]) -> str:
    whole = MarkerReport()
    for table in tables:
        whole.include(table.report)
    return whole.reach


def remove_table(table: MarkerTable) -> str:
    """Returns a sentence that says what was removed."""
    study = table.study
    _lock_study(study)
    old = contents_of(table, placer_for(study.id))
    _delete_rows(study, Marker.table_id == table.id)
    _mark_changed(study, [old])
    return f"Removed {_describe(old)}."


def add_marker(recording: Recording, mark: Mark, author_id: str) -> None:
    name = speller(_known_names(recording.study))(mark.name)
    add_spans(recording, SpanKind.MARKER, [mark._replace(name=name)], author_id)


def set_omitted(marker: Marker, recording: Recording, is_omitted: bool) -> None:
    pair = {"marker_id": marker.id, "recording_id": recording.id}
    begin_change(recording.subject_id)
    db.session.execute(delete(Omission).filter_by(**pair))
    if is_omitted:
        db.session.add(Omission(**pair))


def mark_subjects_changed(study_id: str, keys: Collection[str]) -> None:
    """Those that rows with these `subject_key`s may be about. Others' results stay cached."""
    changed = update(Subject).filter_by(study_id=study_id).values(revision=Subject.revision + 1)
    db.session.execute(changed if "" in keys else changed.where(Subject.code_key.in_(keys)))


def delete_empty_tables(study_id: str) -> None:
    has_rows = select(Marker.id).where(Marker.table_id == MarkerTable.id).exists()
    db.session.execute(delete(MarkerTable).filter_by(study_id=study_id).where(~has_rows))


def _lock_study(study: Study) -> None:
    """A table may change every subject's results, so all are locked."""
    ids = select(Subject.id).filter_by(study_id=study.id).order_by(Subject.id)
    db.session.execute(ids.with_for_update(key_share=True))  # in one order, against deadlocks
    lock_row("study", study.id)
    db.session.expire_all()


def _mark_changed(study: Study, tables: Iterable[Contents]) -> None:
    keys = {row.scope.subject_key for table in tables for row in table.rows}
    mark_subjects_changed(study.id, keys)


def _store(
    study: Study,
    news: Sequence[Contents],
    author_id: str | None,
    omitted: Collection[tuple[str, str, int, int]],
) -> list[str]:
    """Returns the tables' names. A marker whose `_identity` is `omitted` is taken off again."""
    spell, taken = speller(_known_names(study)), [table.name for table in tables_of(study)]
    for new in news:
        taken.append(numbered(new.name, taken))
        table = MarkerTable(study_id=study.id, name=taken[-1], author_id=author_id)
        table.narrowed_to, table.further_columns = new.narrowed_to, new.further_columns
        db.session.add(table)
        db.session.flush()
        ids = {row.number: new_id() for row in new.rows}
        names = {name: spell(name) for name in dict.fromkeys(row.name for row in new.rows)}
        values = [
            _values(row) | {"id": ids[row.number], "table_id": table.id, "name": names[row.name]}
            for row in new.rows
        ]
        db.session.execute(insert(Marker).execution_options(render_nulls=True), values)
        db.session.add_all(
            Omission(marker_id=ids[each.row.number], recording_id=each.recording.id)
            for each in (new.placements if omitted else ())
            if _identity(each) in omitted
        )
    return taken[-len(news) :]


def _values(row: MarkerRow) -> dict[str, object]:
    values = row._asdict()
    return values.pop("scope")._asdict() | values


def _delete_rows(study: Study, *conditions: ColumnElement[bool]) -> None:
    db.session.execute(delete(Marker).where(*conditions))
    delete_empty_tables(study.id)


def _unnumbered(name: str) -> str:
    return re.sub(r" \(\d+\)$", "", name_key(name))


def _overlap(old: Contents, new: Contents) -> bool:
    """Whether two tables may be about the same recordings.

    Labs keep an events.csv in each subject's folder, and none of those corrects another.
    """
    reached = [{each.recording.id for each in table.placements} for table in (old, new)]
    if all(reached):
        return bool(reached[0] & reached[1])
    scopes = [{row.scope[:4] for row in table.rows} for table in (old, new)]
    for field in range(4):
        before, after = ({name_key(scope[field]) for scope in each} for each in scopes)
        if "" not in before | after and not before & after:
            return False
    return True


def _known_names(study: Study) -> list[str]:
    in_tables = select(Marker.name).distinct().join(Marker.table).filter_by(study_id=study.id)
    return [*names_in_study(study, SpanKind.MARKER), *db.session.scalars(in_tables)]


def _identity(placement: Placement) -> tuple[str, str, int, int]:
    return placement.recording.id, name_key(placement.row.name), *placement.row.ticks()


def _describe(old: Contents) -> str:
    names = list(dict.fromkeys(row.name for row in old.rows))
    listed = ", ".join(names[:3]) + (", …" if names[3:] else "")
    return f"“{old.name}” ({listed}), which had {old.report.reach}"
