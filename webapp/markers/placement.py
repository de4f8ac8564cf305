"""A study's stored events, as the library places them on its recordings."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from functools import cache, cached_property
from typing import Any

from sqlalchemy import ColumnElement, null, select
from sqlalchemy.orm import defer, selectinload

from engine.video.ticks import RATE
from femap.events import (
    Event,
    Events,
    Matcher,
    Placement,
    PlacementReport,
    RecordingInfo,
    Scope,
    Tally,
    TimeBase,
    tallies,
)
from femap.names import shortest_names
from webapp.analyses.models import SpanKind
from webapp.analyses.spans import Mark, spans_of
from webapp.database import db, once_per_snapshot
from webapp.markers.models import SCOPE_COLUMNS, Marker, MarkerTable, Offset, Omission
from webapp.recordings.models import Recording
from webapp.recordings.service import info_of
from webapp.studies.models import Study
from webapp.subjects.models import Subject
from webapp.subjects.service import subjects_of


def tables_of(study: Study) -> Sequence[MarkerTable]:
    """Return a study's marker tables, oldest first, except those that have no rows left."""
    query = select(MarkerTable).filter_by(study_id=study.id).order_by(MarkerTable.created_at)
    has_rows = select(Marker.id).where(Marker.table_id == MarkerTable.id).exists()
    return db.session.scalars(query.where(has_rows)).all()


def stored_events(*conditions: ColumnElement[bool], with_further: bool = False) -> Events:
    """Load the matching markers as `Events`, bypassing the ORM's objects for speed."""
    query = select(
        *(Marker.number, Marker.name, Marker.onset, Marker.duration),
        *(Marker.further if with_further else null(), Marker.is_checked, Marker.table_id),
        *(Marker.id, *SCOPE_COLUMNS),
    )
    query = query.join(Marker.table).where(*conditions)
    rows: Sequence[Any] = db.session.execute(
        query.order_by(MarkerTable.created_at, Marker.number)
    ).all()
    headers = select(MarkerTable.id, MarkerTable.further_columns)
    tables = {row.table_id for row in rows} if with_further else ()
    columns = dict(db.session.execute(headers.where(MarkerTable.id.in_(tables))).all())
    scope, events = cache(Scope), []
    for number, name, onset, duration, further, is_checked, table, id_, *whom in rows:
        rest = columns.get(table, ()), further or (), is_checked, table, id_
        events.append(Event(scope(*whom), number, name, onset, duration, *rest))
    return Events(events)


class StudyMarkers:
    """A study's recordings and the scopes of its tables, as they are at one moment."""

    def __init__(self, study: Study) -> None:
        self.study, self.tables_by_scope = study, defaultdict[Scope, list[str]](list)
        scopes = select(Marker.table_id, *SCOPE_COLUMNS).distinct().join(Marker.table)
        found: Iterable[Any] = db.session.execute(scopes.where(MarkerTable.study_id == study.id))
        for table_id, *scope in found:
            self.tables_by_scope[Scope(*scope)].append(table_id)

    @cached_property
    def recordings(self) -> dict[str, RecordingInfo]:
        """The study's recordings by id. A subject with none has a placeholder without events."""
        subjects, ours = subjects_of(self.study), Subject.study_id == self.study.id
        offsets = select(Offset.recording_id, Offset.seconds).join(Recording).join(Subject)
        omissions = select(Omission.recording_id, Omission.marker_id).join(Recording).join(Subject)
        seconds, omitted = dict(db.session.execute(offsets.where(ours)).all()), defaultdict(list)
        for recording_id, marker_id in sorted(db.session.execute(omissions.where(ours))):
            omitted[recording_id].append(marker_id)
        query = select(Recording).join(Subject).where(ours).order_by(Recording.created_at)
        query = query.options(selectinload(Recording.segments), defer(Recording.quality))
        by_subject = defaultdict(list)
        for each in db.session.scalars(query):
            offset, taken_off = seconds.get(each.id, 0.0), tuple(omitted[each.id])
            by_subject[each.subject_id].append(
                info_of(each)._replace(offset=offset, omitted=taken_off)
            )
        return {
            info.id: info
            for s in subjects
            for info in by_subject[s.id]
            or [RecordingInfo(s.id, s.code, s.group or "", "", ("",), is_for_trials=False)]
        }

    @cached_property
    def names(self) -> dict[str, str]:
        """What notices call each recording, by its id."""
        by_subject, names = defaultdict(list), {}
        for info in self.recordings.values():
            by_subject[info.subject].append(info)
        for code, own in by_subject.items():
            for info, name in zip(own, shortest_names([each.path for each in own]), strict=True):
                names[info.id] = f"{name} of {code}"
        return names

    @cached_property
    def _matcher(self) -> Matcher:
        return Matcher(self.tables_by_scope, list(self.recordings.values()))

    def scopes_of(self, recording_id: str) -> dict[Scope, bool]:
        info = self.recordings.get(recording_id) if self.tables_by_scope else None
        return self._matcher.fit(info) if info else {}

    def inputs_of(self, recording_id: str) -> object:
        """Return everything that a recording's events from tables depend on, for a cache key.

        The tables' ids are enough, since a table is never edited.
        """
        fits = self.scopes_of(recording_id).items()
        sources = [repr((s, sorted(self.tables_by_scope[s]), is_sure)) for s, is_sure in fits]
        return sorted(sources), self.recordings.get(recording_id)

    def on(self, recording_id: str, *, with_further: bool = False) -> list[Placement]:
        """Return the events that the tables place on a recording, in order of time."""
        if not (scopes := self.scopes_of(recording_id)):
            return []
        events = stored_events(
            Marker.table_id.in_({table for s in scopes for table in self.tables_by_scope[s]}),
            Marker.subject_key.in_({scope.subject for scope in scopes}),
            Marker.file.in_({scope.recording for scope in scopes}),
            with_further=with_further,
        )
        return events.of(self.recordings[recording_id], self._matcher)

    def reports(
        self, known: Mapping[str, Mapping[str, Tally]] = {}
    ) -> dict[MarkerTable, PlacementReport]:
        """Report on each table. `known` has the `tallies` of some recordings, by their ids."""
        tables, matched = tables_of(self.study), set[Scope]()
        reports = defaultdict[str, PlacementReport](PlacementReport)
        for id_ in self.recordings if tables else ():
            matched.update(self.scopes_of(id_))
            for table_id, tally in (known[id_] if id_ in known else tallies(self.on(id_))).items():
                reports[table_id].add(self.names[id_], tally)
        if idle := self.tables_by_scope.keys() - matched:
            theirs = Marker.table_id.in_({t for scope in idle for t in self.tables_by_scope[scope]})
            for row in stored_events(
                theirs, Marker.subject_key.in_({s.subject for s in idle})
            ).rows:
                if row.scope in idle:
                    reports[row.table].unmatched.append(row.number)
        return {table: reports[table.id] for table in tables}


markers_of = once_per_snapshot(StudyMarkers)


def placed_by_hand(recording: Recording) -> list[Placement]:
    scope = Scope(clock=TimeBase.FRAMES, recording_id=recording.id)
    spans = spans_of(recording, SpanKind.MARKER)
    events = Events(
        [Event(scope, 0, s.name, s.start / RATE, (s.end - s.start) / RATE) for s in spans]
    )
    return events.of(info := info_of(recording), Matcher([scope], [info]))


def marks_among(placements: Iterable[Placement]) -> list[Mark]:
    """Return the stretches that lie within the recording, in order of time, and each once."""
    marks = {Mark(*each.span, each.event.stimulus) for each in placements if each.span}
    return sorted(marks, key=lambda mark: (mark.start, mark.name, mark.end))


@once_per_snapshot
def markers_on(recording: Recording) -> list[Mark]:
    """Return a recording's markers, both from tables and placed by hand."""
    return marks_among([*markers_of(recording.study).on(recording.id), *placed_by_hand(recording)])


def marks_on(recording: Recording) -> list[tuple[SpanKind, Mark]]:
    """Return the reference episodes, then the markers."""
    references = (Mark(s.start, s.end, s.name) for s in spans_of(recording, SpanKind.REFERENCE))
    return [
        *((SpanKind.REFERENCE, mark) for mark in references),
        *((SpanKind.MARKER, mark) for mark in markers_on(recording)),
    ]
