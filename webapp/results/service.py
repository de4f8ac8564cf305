"""Each recording's stored part in a study's results, and keeping those parts current.

A part is stamped with a digest of its inputs, so none is used once it is stale.
"""

import math
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import asdict
from functools import cached_property

from sqlalchemy import delete, select

from engine import archive
from engine.versions import VERSIONS
from femap.events import Placement, tallies, trial_events
from femap.experiment import sizes_by_label
from femap.measures import frame_table
from femap.recording_summary import NUMBERS, summary_of
from femap.summaries import Shares
from webapp.analyses.service import analyses_of, trained_on
from webapp.database import db
from webapp.jobs.kinds import Kind
from webapp.jobs.models import Job
from webapp.jobs.run import Run
from webapp.jobs.service import add_job
from webapp.markers.placement import markers_of, marks_among, placed_by_hand
from webapp.measures.service import awaited_rest, rest_for, whole_table
from webapp.messages import counted
from webapp.recordings.models import Recording
from webapp.recordings.quality import quality_reports
from webapp.recordings.service import recording_names, recordings_of
from webapp.results.models import ResultFacts, StoredResult
from webapp.results.settings import digest, plan_of
from webapp.status import status_of
from webapp.studies.models import Study
from webapp.subjects.models import Subject
from webapp.subjects.service import lock_if_unchanged, subjects_of

QUICK_RECORDINGS, QUICK_TICKS = 12, 40_000
"""The most that is computed while a page waits. Anything larger becomes a job."""
_SUMMARY = [column.name for column in NUMBERS]


def consenting_subjects(study: Study) -> list[Subject]:
    """Return a study's subjects who are not past their keep-until date."""
    return [subject for subject in subjects_of(study) if not subject.is_overdue]


def left_out_notice(study: Study) -> str | None:
    codes = [subject.code for subject in subjects_of(study) if subject.is_overdue]
    if not codes:
        return None
    return (
        f"Results and exports leave out {counted(len(codes), 'subject')} past their keep-until "
        f"date: {', '.join(codes)}."
    )


class ResultCache:
    """A study's stored results, which knows those that are stale and computes them again."""

    def __init__(self, study: Study) -> None:
        self.study, self.plan, self.markers = study, plan_of(study), markers_of(study)
        self._subjects = {subject.id: subject for subject in consenting_subjects(study)}
        query = select(Recording.subject_id, Recording.id, Recording.ticks, StoredResult)
        query = query.outerjoin(StoredResult).order_by(Recording.created_at)
        query = query.where(Recording.subject_id.in_(self._subjects), Recording.for_analysis)
        rows = db.session.execute(query).all()
        self._ticks, self._results = defaultdict(list), defaultdict(list)
        for subject_id, _, ticks, result in rows:
            self._ticks[subject_id].append(ticks)
            self._results[subject_id].append(result)
        plan, self._is_single = self.plan, len(self._ticks) == 1
        cutting = asdict(plan.trials), plan.skip_poor_quality, plan.condition, plan.conditions
        self._shared_inputs = digest([VERSIONS, _SUMMARY, *cutting, self._is_single])
        stamps = [self._stamp(self._subjects[row[0]], row[1]) for row in rows]
        self.state = digest([asdict(plan), stamps])  # changes whenever a result may have changed
        self._stale = {
            subject_id: None
            for (subject_id, *_, result), stamp in zip(rows, stamps, strict=True)
            if not result or result.stamp != stamp
        }

    def request(self) -> list[StoredResult] | Job:
        """Return the study's results, or the job that they wait for."""
        if self._is_quick(self._stale) and self._is_quick(self._due):
            self._renew(self._due)
            return self._in_order()
        ours = select(Job).join(Subject).where(Subject.study_id == self.study.id)
        job = db.session.scalar(
            ours.where(Job.kind == Kind.RESULTS).order_by(Job.created_at.desc())
        )
        if job and (job.is_active or (job.has_stopped and job.options["state"] == self.state)):
            return job
        any_subject = next(iter(self._ticks))  # every job needs one
        return add_job(Kind.RESULTS, any_subject, state=self.state)

    def now(self) -> list[StoredResult]:
        """Return the study's results, computing stale ones at once without storing them."""
        for subject_id in self._due:
            self._results[subject_id] = self._compute(self._subjects[subject_id])
        return self._in_order()

    def fill(self, run: Run) -> None:
        """Compute and store stale results by subject, so that a stopped job loses little."""
        for done, subject_id in enumerate(due := self._due):
            run.stage(f"Cutting the trials of subject {done + 1} of {len(due)}", done / len(due))
            self._renew([subject_id])
            del self._results[subject_id]  # to spare memory

    def _in_order(self) -> list[StoredResult]:
        return [result for subject_id in self._subjects for result in self._results[subject_id]]

    def _is_quick(self, subject_ids: Iterable[str]) -> bool:
        lengths = [ticks for subject_id in subject_ids for ticks in self._ticks[subject_id]]
        return len(lengths) <= QUICK_RECORDINGS and sum(lengths) <= QUICK_TICKS

    def _stamp(self, subject: Subject, recording_id: str) -> str:
        return digest([self._shared_inputs, subject.revision, self.markers.inputs_of(recording_id)])

    @cached_property
    def _peak_until(self) -> float | None:
        """The shortest trial window in the whole study, so that everyone's peaks are comparable."""
        windows = []
        for subject_id, results in self._results.items():
            if subject_id not in self._stale:
                windows += [result.facts["shortest_window"] for result in results]
                continue
            for recording in recordings_of(self._subjects[subject_id]):
                if recording.for_analysis and not recording.is_posed:
                    events = trial_events(self._placements(recording))
                    windows.append(self.plan.shortest_window(events))
        return min(filter(None, windows), default=None)

    @cached_property
    def _due(self) -> list[str]:
        until = self._peak_until
        return [
            subject_id
            for subject_id, results in self._results.items()
            if subject_id in self._stale
            or any(r.facts["trials"] and r.facts["peak_until"] != until for r in results)
        ]

    def _placements(self, recording: Recording) -> list[Placement]:
        return [*self.markers.on(recording.id, with_further=True), *placed_by_hand(recording)]

    def _renew(self, subject_ids: list[str]) -> None:
        """Compute the subjects' results, and store them unless a subject changed meanwhile."""
        revisions = {}
        for subject_id in sorted(subject_ids):
            self._results[subject_id] = []
            for row in list(db.session):  # so that no loaded row predates the revision
                if not isinstance(row, StoredResult):
                    db.session.expire(row)
            if subject := db.session.get(Subject, subject_id):
                revisions[subject_id] = subject.revision
                self._results[subject_id] = self._compute(subject)
        for subject_id, revision in revisions.items():
            if lock_if_unchanged(subject_id, revision):
                theirs = select(Recording.id).filter_by(subject_id=subject_id)
                db.session.execute(
                    delete(StoredResult).where(StoredResult.recording_id.in_(theirs))
                )
                db.session.add_all(self._results[subject_id])

    def _compute(self, subject: Subject) -> list[StoredResult]:
        """Compute a result for each recording for analysis. Posed ones get no numbers."""
        plan, status = self.plan, status_of(subject)
        recordings = [recording for recording in recordings_of(subject) if recording.for_analysis]
        analyses, names = analyses_of(subject), recording_names(subject)
        reports = quality_reports(recordings) if plan.skip_poor_quality else {}
        rest, has_rest, results = rest_for(subject), not awaited_rest(subject), []
        for recording in recordings:
            stored, is_measured = analyses.get(recording.id), has_rest and recording.is_measured
            events = trial_events(placements := self._placements(recording))
            causes = {
                "doubted": recording.is_doubted,
                "quality": not all(finding.ok for finding in reports.get(recording.id, ())),
                "unmeasured": plan.trials.has_frame_rules and not is_measured,
            }
            facts = ResultFacts(
                names={"subject": subject.code, "group": subject.group, "visit": recording.visit}
                | {"recording": names[recording.id]},
                checksum=recording.checksum,
                is_posed=recording.is_posed,
                generation=stored.model.generation if stored else None,
                is_trained_on=bool(stored and trained_on(stored)),
                is_due=not is_measured or bool(status.model_id and status.has_results_due),
                left_out=next((cause for cause, holds in causes.items() if holds), None),
                apex_sizes=sizes_by_label(stored.model.categories) if stored else {},
                tallies=tallies(each for each in placements if each.event.table),
                summary=None,
                trials=0,
                shortest_window=None if recording.is_posed else plan.shortest_window(events),
                peak_until=self._peak_until,
            )
            result = StoredResult(recording_id=recording.id, facts=facts)
            result.stamp = self._stamp(subject, recording.id)
            result.analysis_id = stored.id if stored else None
            results.append(result)
            if recording.is_posed:
                continue
            analysis = stored.open() if stored else None
            if analysis and not recording.is_doubted:
                result.shares = archive.pack(
                    Shares.of(analysis, marks_among(placements)).to_arrays()
                )
            if not recording.ticks:
                continue
            measures = [whole_table(recording, "", rest)] if is_measured else None
            if measures:
                numbers = summary_of(measures[0]).values()
                facts["summary"] = [None if math.isnan(x) else x for x in numbers]
            if len(events) and (analysis or is_measured):
                frames = frame_table(analysis, measures)
                trials, courses = plan.cut(
                    *(frames, events, facts["names"]),
                    left_out=facts["left_out"],
                    peak_until=facts["peak_until"],
                    is_single=self._is_single,
                )
                result.trials, result.courses = trials.to_bytes(), courses.to_bytes()
                facts["trials"] = len(trials)
        return results
