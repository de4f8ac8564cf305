"""Each recording's stored part in a study's results, and keeping those parts current.

A part is stamped with the code's versions, its subject's revision and the settings, so none is
used once it is stale.
"""

from collections.abc import Iterable, Iterator, Sequence

import numpy as np
import pandas as pd
from sqlalchemy import delete, select

from engine import archive
from engine.versions import VERSIONS
from femap.analysis import Analysis
from femap.columns import Column
from femap.experiment.apex import sizes_by_label
from femap.experiment.time_courses import CourseSums
from femap.experiment.trials import RecordingTrials, as_text
from femap.measures import FACE_MEASURES, Rest
from femap.names import name_key
from femap.plotting.limits import MAX_CONDITIONS
from femap.summaries import GROUP, VISIT, Shares
from webapp.analyses.service import analyses_of
from webapp.database import db, lock_row
from webapp.jobs.kinds import Kind
from webapp.jobs.models import Job
from webapp.jobs.run import Run
from webapp.jobs.service import add_job
from webapp.markers.placement import markers_on
from webapp.markers.service import events_of
from webapp.measures.service import awaited_rest, rest_for, table_parts
from webapp.messages import counted
from webapp.recordings.models import Recording
from webapp.recordings.quality import quality_reports
from webapp.recordings.service import recording_names, recordings_of
from webapp.results.models import Facts, StoredResult
from webapp.results.settings import StudySettings, digest
from webapp.status import status_of
from webapp.studies.models import Study
from webapp.subjects.models import Subject
from webapp.subjects.service import subjects_of

QUICK_RECORDINGS, QUICK_TICKS = 12, 40_000
"""So little is computed while the page waits. More is a job."""

CONTEXT = [
    *(GROUP, VISIT),
    Column("checksum", "text", "The file's SHA-256, which tells apart recordings of one name."),
]


def context_of(recording: Recording) -> dict[str, str | None]:
    group = recording.subject.group
    return {"group": group, "visit": recording.visit, "checksum": recording.checksum}


def consenting_subjects(study: Study) -> list[Subject]:
    """Those whose data may still be used."""
    return [subject for subject in subjects_of(study) if not subject.is_overdue]


def left_out_notice(study: Study) -> str | None:
    codes = [subject.code for subject in subjects_of(study) if subject.is_overdue]
    if not codes:
        return None
    return (
        f"Results and exports leave out {counted(len(codes), 'subject')} past their keep-until "
        f"date: {', '.join(codes)}."
    )


def state_of(subjects: Sequence[Subject], settings: StudySettings) -> str:
    """Changes whenever a result may have."""
    return digest([settings.fingerprint, [(s.id, _stamp(s, settings)) for s in subjects]])


def stored_results(
    subjects: Sequence[Subject], settings: StudySettings
) -> tuple[dict[str, list[StoredResult]], dict[str, list[int]]]:
    """By the subject's id: results that are current, and for the others each recording's ticks."""
    stamps = {subject.id: _stamp(subject, settings) for subject in subjects}
    query = select(Recording.subject_id, Recording.ticks, StoredResult).outerjoin(StoredResult)
    query = query.where(Recording.subject_id.in_(stamps), Recording.for_analysis)
    rows = db.session.execute(query.order_by(Recording.created_at)).all()
    stale = {id_ for id_, _, result in rows if not result or result.stamp != stamps[id_]}
    current: dict[str, list[StoredResult]] = {id_: [] for id_ in stamps if id_ not in stale}
    due: dict[str, list[int]] = {id_: [] for id_ in stamps if id_ in stale}
    for id_, ticks, result in rows:
        if id_ in stale:
            due[id_].append(ticks)
        else:
            current[id_].append(result)
    return current, due


def results_now(subjects: Sequence[Subject], settings: StudySettings) -> list[StoredResult]:
    """In the subjects' order, however long it takes. What it computes is not stored."""
    current, _ = stored_results(subjects, settings)
    each = (current[s.id] if s.id in current else compute(s, settings) for s in subjects)
    return [result for results in each for result in results]


def request_results(study: Study) -> list[StoredResult] | Job:
    """The study's results, or the job that they wait for."""
    subjects, settings = consenting_subjects(study), StudySettings.of(study)
    current, due = stored_results(subjects, settings)
    lengths = [ticks for each in due.values() for ticks in each]
    if len(lengths) <= QUICK_RECORDINGS and sum(lengths) <= QUICK_TICKS:
        current |= _renew(due, settings) if due else {}
        return [result for each in map(current.get, _ids(subjects)) for result in each or ()]

    state = state_of(subjects, settings)
    ours = select(Job).join(Subject).where(Job.kind == Kind.RESULTS, Subject.study_id == study.id)
    job = db.session.scalar(ours.order_by(Job.created_at.desc()).limit(1))
    if job and (job.is_active or (job.has_stopped and job.options["state"] == state)):
        return job
    return add_job(Kind.RESULTS, next(iter(due)), state=state)  # every job has a subject


def compute_study(study: Study, run: Run) -> None:
    """Each subject is stored by itself, so a job that stops loses little."""
    settings = StudySettings.of(study)
    _, due = stored_results(consenting_subjects(study), settings)
    for done, subject_id in enumerate(due):
        run.stage(f"Cutting the trials of subject {done + 1} of {len(due)}", done / len(due))
        _renew([subject_id], settings)


def _ids(subjects: Sequence[Subject]) -> list[str]:
    return [subject.id for subject in subjects]


def _stamp(subject: Subject, settings: StudySettings) -> str:
    return f"{digest(VERSIONS)}-{subject.revision}-{settings.of_cutting}"


def _renew(subject_ids: Iterable[str], settings: StudySettings) -> dict[str, list[StoredResult]]:
    """Compute all the subjects' results, then store those of each who has not changed meanwhile."""
    db.session.expire_all()  # so that no row is older than the revision
    subjects = filter(None, (db.session.get(Subject, id_) for id_ in sorted(subject_ids)))
    found = [(subject.id, subject.revision, compute(subject, settings)) for subject in subjects]
    for subject_id, revision, results in found:
        latest = select(Subject.revision).filter_by(id=subject_id)
        if lock_row("subject", subject_id) and db.session.scalar(latest) == revision:
            theirs = select(Recording.id).filter_by(subject_id=subject_id)
            db.session.execute(delete(StoredResult).where(StoredResult.recording_id.in_(theirs)))
            db.session.add_all(results)
    return {subject_id: results for subject_id, _, results in found}


def compute(subject: Subject, settings: StudySettings) -> list[StoredResult]:
    """For each recording for analysis. One that was made to show an expression has no numbers."""
    stamp, status = _stamp(subject, settings), status_of(subject)
    recordings = [recording for recording in recordings_of(subject) if recording.for_analysis]
    analyses, names, events = analyses_of(subject), recording_names(subject), events_of(recordings)
    reports = quality_reports(recordings) if settings.skip_poor_quality else {}
    rest, has_rest = rest_for(subject), not awaited_rest(subject)
    results = []
    for recording in recordings:
        stored, is_measured = analyses.get(recording.id), has_rest and recording.is_measured
        causes = {
            "doubted": recording.is_doubted,
            "quality": not all(finding.ok for finding in reports.get(recording.id, ())),
            "unmeasured": settings.trials.has_frame_rules and not is_measured,
        }
        facts = Facts(
            names={"subject": subject.code, "group": subject.group, "visit": recording.visit}
            | {"recording": names[recording.id]},
            checksum=recording.checksum,
            is_posed=recording.is_posed,
            generation=stored.model.generation if stored else None,
            is_due=not is_measured or bool(status.model_id and status.has_results_due),
            left_out=next((cause for cause, holds in causes.items() if holds), None),
            frames_left_out={},
            apex_sizes=sizes_by_label(stored.model.categories) if stored else {},
            measures=[],
            conditions=[],
        )
        result = StoredResult(recording_id=recording.id, stamp=stamp, facts=facts, about={})
        result.analysis_id = stored.id if stored else None
        results.append(result)
        if recording.is_posed:
            continue
        analysis = stored.open() if stored else None
        if analysis and not recording.is_doubted:
            result.shares = archive.pack(Shares.of(analysis, markers_on(recording)).to_arrays())
        if len(events[recording.id]) and (analysis or is_measured) and recording.ticks:
            frames = _frames(analysis, measures_of(recording, "", rest) if is_measured else None)
            _cut(result, frames, events[recording.id], settings)
    return results


def measures_of(recording: Recording, name: str, rest: Rest | None) -> Iterator[pd.DataFrame]:
    """The measures table in parts, marked like the frame table if the recording is doubted."""
    for part in table_parts(recording, name, rest):
        if recording.is_doubted:
            part = part.assign(status=part.status.mask(part.status == "ok", "doubted"))
        yield part
    db.session.expire(recording, ["measures"])  # or all the study's would be held at once


def conditions_of(about: pd.DataFrame, settings: StudySettings) -> pd.Series:
    """Each trial's condition, or None for one that is not compared."""
    if settings.condition not in about:
        return pd.Series(None, about.index, object)
    found = as_text(about[settings.condition])
    if wanted := set(map(name_key, settings.conditions)):
        return found.where(found.isin([c for c in found.unique() if name_key(c) in wanted]), None)
    return found


def _frames(analysis: Analysis | None, measures: Iterator[pd.DataFrame] | None) -> pd.DataFrame:
    """The table that `Model.analyze` gives, or without a model the one that `measure` gives."""
    measured = pd.concat(measures, ignore_index=True) if measures else pd.DataFrame()
    if analysis is None:
        return measured
    return analysis.frames(["femap"]).join(measured.filter([c.name for c in FACE_MEASURES]))


def _cut(
    result: StoredResult, frames: pd.DataFrame, events: pd.DataFrame, settings: StudySettings
) -> None:
    facts = result.facts
    cut = RecordingTrials(frames, events, settings.trials, facts["names"], facts["left_out"])
    own = cut.about.drop(columns=list(facts["names"])).astype(object)
    result.about = own.where(own.notna(), None).to_dict("list")
    result.trials = archive.pack(dict(cut.trials().values))
    conditions = conditions_of(cut.about, settings)
    sums = CourseSums.of(cut, conditions, pooled=conditions.nunique() > MAX_CONDITIONS)
    result.courses = archive.pack({"start": np.array(sums.start), "sums": sums.sums})
    facts["measures"], facts["conditions"] = cut.measures, sums.conditions
    facts["frames_left_out"] = dict(cut.frames_left_out)
