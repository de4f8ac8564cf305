"""What a marker table does to a study's recordings, in counts and notices."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

from sqlalchemy import select

from femap.events.table import NAMED, first_few, rows_named
from webapp.database import db
from webapp.markers.models import Marker, MarkerTable
from webapp.markers.placement import Outcome, Placement, Placer
from webapp.messages import counted
from webapp.recordings.service import name_of
from webapp.studies.models import Study
from webapp.subjects.models import Subject
from webapp.subjects.service import until_changed


@dataclass
class MarkerReport:
    rows: set[int] = field(default_factory=set)
    matched: set[int] = field(default_factory=set)
    markers: Counter[str] = field(default_factory=Counter)  # by the recording's id
    names: dict[str, str] = field(default_factory=dict)  # of those recordings
    # The recordings' ids on which a row had an outcome other than being placed whole.
    faults: dict[tuple[Outcome, int], set[str]] = field(default_factory=lambda: defaultdict(set))

    def add(self, placement: Placement) -> None:
        recording, number = placement.recording, placement.row.number
        if recording.id not in self.names:
            self.names[recording.id] = f"{name_of(recording)} of {recording.subject.code}"
        self.matched.add(number)
        if placement.mark:
            self.markers[recording.id] += 1
        if placement.outcome != Outcome.PLACED:
            self.faults[placement.outcome, number].add(recording.id)

    def include(self, other: "MarkerReport") -> None:
        self.matched |= other.matched
        self.markers.update(other.markers)
        self.names |= other.names
        for fault, recordings in other.faults.items():
            self.faults[fault] |= recordings

    @property
    def reach(self) -> str:
        markers, recordings = self.markers.total(), len(self.markers)
        return f"{counted(markers, 'marker')} on {counted(recordings, 'recording')}"

    @property
    def is_waiting(self) -> bool:
        return any(outcome == Outcome.UNREAD for outcome, _ in self.faults)

    @property
    def has_faults(self) -> bool:
        """Waiting for a recording to be read is not one."""
        outcomes = {outcome for outcome, _ in self.faults}
        return bool(outcomes - {Outcome.UNREAD} or self.rows - self.matched)

    @property
    def notices(self) -> list[str]:
        alike: dict[Outcome, dict[frozenset[str], set[int]]] = defaultdict(dict)
        for (outcome, number), ids in sorted(self.faults.items()):
            alike[outcome].setdefault(frozenset(ids), set()).add(number)
        notices = []
        for outcome, groups in alike.items():
            for among, rows in list(groups.items())[:NAMED]:
                where = first_few([name for id_, name in self.names.items() if id_ in among])
                notices.append(f"{rows_named(rows)}: {outcome}, on {where}.")
            if rest := set().union(*list(groups.values())[NAMED:]):
                notices.append(f"{rows_named(rest)}: {outcome}, on some recordings.")
        if not self.markers and alike.keys() & {Outcome.PAST_END, Outcome.BEFORE_START}:
            notices.append(
                "If the table has a clock of its own, set each recording's offset on its page. "
                "If not, check the unit."
            )
        if unmatched := self.rows - self.matched:
            notices.append(
                f"{rows_named(unmatched)}: no recording for analysis has that subject, group, "
                "visit, folder and name yet."
            )
        return notices


def report_on(rows: Iterable[int], placements: Iterable[Placement]) -> MarkerReport:
    report = MarkerReport(set(rows))
    for placement in placements:
        report.add(placement)
    return report


def tables_of(study: Study) -> Sequence[MarkerTable]:
    """The oldest first, without those whose rows have all gone with their recordings."""
    query = select(MarkerTable).filter_by(study_id=study.id).order_by(MarkerTable.created_at)
    has_rows = select(Marker.id).where(Marker.table_id == MarkerTable.id).exists()
    return db.session.scalars(query.where(has_rows)).all()


def reports_by_table(subject: Subject) -> dict[str, MarkerReport]:
    reports: dict[str, MarkerReport] = defaultdict(MarkerReport)
    for placement in Placer([subject.id]).stored():
        reports[placement.table_id].add(placement)
    return dict(reports)


_cached_reports = until_changed(reports_by_table)


def study_reports(
    study: Study, subjects: Iterable[Subject], *, cached: bool = False
) -> dict[MarkerTable, MarkerReport]:
    tables = tables_of(study)
    reports = {table.id: MarkerReport() for table in tables}
    numbers = select(Marker.table_id, Marker.number).where(Marker.table_id.in_(reports))
    for table_id, number in db.session.execute(numbers):
        reports[table_id].rows.add(number)
    for part in map(_cached_reports if cached else reports_by_table, subjects if tables else ()):
        for table_id in part.keys() & reports.keys():
            reports[table_id].include(part[table_id])
    return {table: reports[table.id] for table in tables}
