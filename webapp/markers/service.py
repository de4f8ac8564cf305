"""Storing, replacing and removing a study's marker tables."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence

from sqlalchemy import ColumnElement, delete, insert, select

from engine.errors import InputError
from femap.events import Events, EventStatus, Placement
from femap.names import first_few, name_key, numbered, speller
from webapp.analyses.models import SpanKind
from webapp.analyses.references import ADD, CHANGED_MEANWHILE, same_name
from webapp.analyses.spans import Mark, add_spans, names_in_study
from webapp.database import db, lock_row, new_id
from webapp.markers.checking import TableContents, check_tables, place_tables, reach_of
from webapp.markers.models import SCOPE_COLUMNS, Marker, MarkerTable, Omission
from webapp.markers.placement import StudyMarkers, stored_events, tables_of
from webapp.messages import counted
from webapp.recordings.models import Recording
from webapp.studies.models import Study
from webapp.subjects.models import Subject
from webapp.subjects.service import begin_change

NAMESAKES = "/namesakes"
"""The value of `replaces` by which each new table replaces an earlier one of its name."""

_Identity = tuple[str, str, int, int]


class Namesake(InputError):
    """A new table has the name of a stored one, and the user must say whether it replaces that."""

    def __init__(self, name: str) -> None:
        super().__init__(same_name(name))
        self.name = name


def contents_of(
    table: MarkerTable, markers: StudyMarkers, only: Recording | None = None
) -> TableContents:
    own = [Marker.recording_id == only.id] if only else []
    events = stored_events(Marker.table_id == table.id, *own)
    place_tables(
        [found := TableContents(table.name, events, table.narrowed_to, markers)],
        markers.tables_by_scope,
    )
    return found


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


class TableImport:
    """A planned import of marker tables, which `store` carries out.

    Args:
        replaces: an earlier table's id, `NAMESAKES`, `ADD`, or empty if the person was not asked.
        only: the recording on whose page they are imported. Just its rows are replaced.

    Attributes:
        going: the tables that would be replaced, by their ids.
        in_question: the name of one that may or may not be meant to go.
    """

    def __init__(
        self,
        study: Study,
        tables: Sequence[Events],
        whom: Mapping[str, str],
        replaces: str,
        only: Recording | None = None,
    ) -> None:
        self._study, self._only, self._markers = study, only, StudyMarkers(study)
        self.news, self.in_question = check_tables(self._markers, tables, whom, only), ""
        self.going = self._replaced(replaces)
        scopes = self._markers.tables_by_scope
        place_tables(self.news, (s for s in scopes if not self.going.keys() >= {*scopes[s]}))

    @property
    def reach(self) -> str:
        return reach_of(*(new.report for new in self.news))

    @property
    def notices(self) -> list[str]:
        """Notices about the new tables, which name any other table that they may duplicate."""
        names = {t.id: t.name for t in tables_of(self._study) if t.id not in self.going}
        holders: dict[tuple[str, str], set[str]] = defaultdict(set)
        for id_ in {id_ for new in self.news for id_ in new.placements} if names else ():
            for event, *_ in self._markers.on(id_):
                if event.table in names:
                    holders[id_, event.stimulus.casefold()].add(names[event.table])
        notices = []
        for new in self.news:
            stimuli = {(id_, each.event.stimulus.casefold()) for id_, each in _placements([new])}
            own = [*new.events.notes, *new.report.notices]
            if others := sorted({f"“{name}”" for pair in stimuli for name in holders[pair]}):
                own.append(
                    f"{first_few(others)} put{'' if others[1:] else 's'} markers of the same names "
                    "on the same recordings. All count, unless you replace or remove a table."
                )
            notices += [f"{new.name}: {notice}" if self.news[1:] else notice for notice in own]
            for pair in stimuli:
                holders[pair].add(new.name)
        return notices

    def store(self, author_id: str | None) -> list[str]:
        """Store the tables, and return a summary and any notices. Lock the study first."""
        if self.in_question:
            raise Namesake(self.in_question)
        notices, olds = self.notices, list(self.going.values())
        omitted = {_identity(*p) for p in _placements(olds) if p[1].status == EventStatus.OMITTED}
        own = [Marker.recording_id == self._only.id] if self._only else []
        _delete_rows(self._study, Marker.table_id.in_(self.going), *own)
        names = _store(self._study, self.news, author_id, omitted)
        if omitted and (lost := omitted - {_identity(*p) for p in _placements(self.news)}):
            notices.insert(
                0,
                f"{counted(len(lost), 'marker')} had been taken off a recording by hand, and the "
                "new table has no such row. Take its successor off again if that still holds.",
            )
        added = f"“{names[0]}”" if len(names) == 1 else counted(len(names), "table")
        if len(names) == 1 and (whom := self.news[0].narrowed_to):
            added += f" for {whom}"
        went = f" It replaces {first_few(list(map(_describe, olds)))}." if olds else ""
        return [f"Added {added}: {self.reach}.{went}", *notices]

    def _replaced(self, replaces: str) -> dict[str, TableContents]:
        only, markers = self._only, self._markers
        earlier = {t.id: t for t in (tables_imported_on(only) if only else tables_of(self._study))}
        if replaces in earlier:
            if self.news[1:]:
                raise InputError("Only one table can replace one that you choose. Import it alone.")
            return {replaces: contents_of(earlier[replaces], markers, only)}
        if replaces == ADD:
            return {}
        if replaces not in ("", NAMESAKES):
            raise InputError(CHANGED_MEANWHILE)
        namesakes, going = defaultdict(list), dict[str, TableContents]()
        for table in earlier.values():
            namesakes[_unnumbered(table.name), "" if only else table.narrowed_to].append(table)
        for new in self.news:
            own = namesakes[_unnumbered(new.name), "" if only else new.narrowed_to]
            for table in sorted(own, key=lambda table: table.source != new.source):
                # A file called "events.csv (2)" corrects only the table of that very name.
                is_named = name_key(new.name) in (name_key(table.name), _unnumbered(table.name))
                if is_named and table.id not in going:
                    if not _overlap(old := contents_of(table, markers, only), new):
                        continue
                    if replaces or (new.source and new.source == table.source):
                        going[table.id] = old
                    else:
                        self.in_question = table.name
                    break
        return going


def add_tables(
    study: Study,
    tables: Sequence[Events],
    whom: Mapping[str, str],
    replaces: str,
    author_id: str | None,
    only: Recording | None = None,
) -> list[str]:
    """Store all the tables or none, as in `TableImport`, and return a summary and any notices."""
    _lock_study(study)
    return TableImport(study, tables, whom, replaces, only).store(author_id)


def remove_table(table: MarkerTable) -> str:
    """Remove a marker table, and return a sentence that says what was removed."""
    _lock_study(study := table.study)
    old = contents_of(table, StudyMarkers(study))
    _delete_rows(study, Marker.table_id == table.id)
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


def delete_empty_tables(study_id: str) -> None:
    has_rows = select(Marker.id).where(Marker.table_id == MarkerTable.id).exists()
    db.session.execute(delete(MarkerTable).filter_by(study_id=study_id).where(~has_rows))


def _lock_study(study: Study) -> None:
    """Lock a study and all its subjects, since a table may be about any of them."""
    ids = select(Subject.id).filter_by(study_id=study.id).order_by(Subject.id)
    db.session.execute(ids.with_for_update(key_share=True))  # ordered, to avoid deadlocks
    lock_row("study", study.id)
    db.session.expire_all()


def _store(
    study: Study,
    news: Sequence[TableContents],
    author_id: str | None,
    omitted: Collection[_Identity],
) -> list[str]:
    """Store new tables, and return their names.

    A marker whose `_identity` is in `omitted` is taken off its recording again.
    """
    spell, taken = speller(_known_names(study)), [table.name for table in tables_of(study)]
    for new in news:
        rows = new.events.rows
        taken.append(numbered(new.name, taken))
        table = MarkerTable(study_id=study.id, name=taken[-1], author_id=author_id)
        table.narrowed_to, table.source = new.narrowed_to, new.source
        table.further_columns = list(rows[0].columns)
        db.session.add(table)
        db.session.flush()
        ids = {row.number: new_id() for row in rows}
        names = {name: spell(name) for name in dict.fromkeys(row.stimulus for row in rows)}
        scope_keys = [column.key for column in SCOPE_COLUMNS]
        values = [
            dict(zip(scope_keys, row.scope, strict=True))
            | {"id": ids[row.number], "table_id": table.id, "name": names[row.stimulus]}
            | {
                key: getattr(row, key)
                for key in ("number", "onset", "duration", "further", "is_checked")
            }
            for row in rows
        ]
        db.session.execute(insert(Marker).execution_options(render_nulls=True), values)
        db.session.add_all(
            Omission(marker_id=ids[each.event.number], recording_id=id_)
            for id_, each in _placements([new] if omitted else [])
            if _identity(id_, each) in omitted
        )
    return taken[-len(news) :]


def _delete_rows(study: Study, *conditions: ColumnElement[bool]) -> None:
    db.session.execute(delete(Marker).where(*conditions))
    delete_empty_tables(study.id)


def _unnumbered(name: str) -> str:
    return re.sub(r" \(\d+\)$", "", name_key(name))


def _overlap(old: TableContents, new: TableContents) -> bool:
    """Return whether two tables may be about the same recordings."""
    if old.placements and new.placements:
        return bool(old.placements.keys() & new.placements.keys())
    for field in range(4):
        before, after = ({name_key(s[field]) for s in t.events.by_scope} for t in (old, new))
        if "" not in before | after and not before & after:
            return False
    return True


def _known_names(study: Study) -> list[str]:
    in_tables = select(Marker.name).distinct().join(Marker.table).filter_by(study_id=study.id)
    return [*names_in_study(study, SpanKind.MARKER), *db.session.scalars(in_tables)]


def _placements(tables: Iterable[TableContents]) -> Iterator[tuple[str, Placement]]:
    return ((id_, each) for t in tables for id_, own in t.placements.items() for each in own)


def _identity(recording_id: str, placement: Placement) -> _Identity:
    return recording_id, name_key(placement.event.stimulus), *placement.event.ticks()


def _describe(old: TableContents) -> str:
    names = list(dict.fromkeys(row.stimulus[:80] for row in old.events.rows))
    listed = ", ".join(names[:3]) + (", …" if names[3:] else "")
    return f"“{old.name}” ({listed}), which had {reach_of(old.report)}"
