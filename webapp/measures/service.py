"""A recording's stored measures, and the subject's resting face that they are relative to."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

from sqlalchemy import exists, or_, select

from engine import archive
from engine.labels import NEUTRAL
from engine.versions import VERSIONS
from femap.measures import Measurements, Rest, frame_table, measure_parts, rest_of
from webapp.database import db
from webapp.jobs.kinds import Kind
from webapp.jobs.models import ACTIVE, Job, State
from webapp.jobs.service import add_job, latest_job
from webapp.recordings.models import Recording
from webapp.recordings.service import recordings_of
from webapp.subjects.models import Subject
from webapp.subjects.service import begin_change, until_changed

if TYPE_CHECKING:
    import pandas as pd


def rest_for(subject: Subject) -> Rest | None:
    """Return a subject's resting face, from their neutral calibration, or None.

    Without one, measures are relative to an average face.
    """
    parts, mirrored = [], []
    for recording in recordings_of(subject):
        for segment in recording.segments:
            if segment.expression == NEUTRAL and recording.is_measured and not recording.is_doubted:
                found = recording.measurements()
                end = segment.end or recording.ticks
                parts.append(found.take((found.ticks >= segment.start) & (found.ticks < end)))
                mirrored.append(recording.mirrored)
    return rest_of(parts, mirrored)


cached_rest_for = until_changed(rest_for)


def table_parts(
    recording: Recording, name: str, rest: Rest | None, values: dict[str, Any] | None = None
) -> Iterator["pd.DataFrame"]:
    """Return the recording's measures table in parts.

    `values`, if given, are its precomputed `measure_values`, and take the place of `rest`.
    """
    stored = archive.unpack(recording.measures or b"")
    ticks, damaged = int(stored["length"]), stored["damaged"].tolist()
    measurements = Measurements.from_arrays(stored)
    db.session.expire(recording, ["measures"])  # or every recording's would stay in memory
    return measure_parts(
        *(measurements, ticks, damaged, rest, recording.mirrored, name),
        doubted=recording.is_doubted,
        lead_in=recording.lead_in,
        values=values,
    )


def whole_table(
    recording: Recording, name: str, rest: Rest | None, values: dict[str, Any] | None = None
) -> "pd.DataFrame":
    return frame_table(None, table_parts(recording, name, rest, values))


def unmeasured(subject: Subject) -> list[Recording]:
    """Return the recordings that an earlier version measured.

    Neutral ones come first, since the others' measures are relative to them.
    """
    found = [r for r in recordings_of(subject) if r.reading and not r.is_measured]
    return sorted(found, key=lambda recording: not _shows_rest(recording))


def awaited_rest(subject: Subject) -> list[Recording]:
    """Return the neutral recordings still to be measured, except those whose job has stopped."""
    return [
        recording
        for recording in filter(_shows_rest, unmeasured(subject))
        if not ((job := latest_job(Kind.MEASURE, subject.id, recording.id)) and job.has_stopped)
    ]


def request_rest(subject: Subject) -> list[Job]:
    """Queue the measuring of a subject's neutral recordings, and return the jobs to wait for."""
    return list(map(_job_for, awaited_rest(subject)))


def request_calibration(subject: Subject) -> list[Job]:
    """Queue the measuring of a subject's outdated calibration, and return the active jobs."""
    jobs = (_job_for(recording) for recording in unmeasured(subject) if recording.segments)
    return [job for job in jobs if job.is_active]


def request_measures(recording: Recording) -> Job | None:
    """Queue what a recording's measures need, and return the job to wait for, or None if ready."""
    first = request_rest(recording.subject)
    if recording.reading and not recording.is_measured:
        return _job_for(recording)
    return first[0] if first else None


def measure_when_idle() -> None:
    """Queue one recording that an earlier version read for measuring, if no job is active."""
    tried = exists().where(
        Job.recording_id == Recording.id, Job.kind == Kind.MEASURE, Job.state != State.DONE
    )
    is_old = or_(
        Recording.reading_version != VERSIONS["reading"],
        Recording.measures_version != VERSIONS["measures"],
    )
    due = select(Recording).where(Recording.reading.is_not(None), is_old, ~tried)
    if not db.session.scalar(select(exists().where(Job.state.in_(ACTIVE)))) and (
        recording := db.session.scalar(due.order_by(Recording.for_analysis).limit(1))
    ):
        _job_for(recording)


def set_mirrored(recording: Recording, mirrored: bool) -> list[str]:
    """Set it for every subject of the study who has this file, and return the others' codes."""
    query = select(Recording).join(Subject).order_by(Subject.id)  # the order of locks
    same_file = Recording.checksum == recording.checksum, Subject.study_id == recording.study.id
    others = []
    for each in db.session.scalars(query.where(*same_file)).all():
        begin_change(each.subject_id)
        if each is not recording and each.mirrored != mirrored:
            others.append(each.subject.code)
        each.mirrored = mirrored
    return others


def _shows_rest(recording: Recording) -> bool:
    return any(segment.expression == NEUTRAL for segment in recording.segments)


def _job_for(recording: Recording) -> Job:
    """Return a recording's measuring job, adding one if needed. A stopped job is not retried."""
    job = latest_job(Kind.MEASURE, recording.subject_id, recording.id)
    if job is None or job.state == State.DONE:
        job = add_job(Kind.MEASURE, recording.subject_id, recording.id)
    return job
