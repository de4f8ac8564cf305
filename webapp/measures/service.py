"""A recording's stored measurements, and the subject's rest that they are read against."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

from sqlalchemy import exists, or_, select

from engine import archive
from engine.labels import NEUTRAL
from engine.versions import VERSIONS
from femap.measures import Rest, frame_table, measure_parts, rest_of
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
    """From the neutral calibration. Without one, measures are read against an average face."""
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
    """Yield the recording's measures table. Its `measure_values`, if given, stand for `rest`."""
    stored = archive.unpack(recording.measures or b"", "length", "damaged")
    ticks, damaged = int(stored["length"]), stored["damaged"].tolist()
    measurements = recording.measurements()
    db.session.expire(recording, ["measures"])  # or all the study's would be held at once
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
    """Those that an earlier version read. Neutral comes first, since the others rest on it."""
    found = [r for r in recordings_of(subject) if r.reading and not r.is_measured]
    return sorted(found, key=lambda recording: not _shows_rest(recording))


def awaited_rest(subject: Subject) -> list[Recording]:
    """Neutral recordings that are yet to be measured, without any that could not be."""
    return [
        recording
        for recording in filter(_shows_rest, unmeasured(subject))
        if not ((job := latest_job(Kind.MEASURE, subject.id, recording.id)) and job.has_stopped)
    ]


def request_rest(subject: Subject) -> list[Job]:
    """The jobs that must end before any of the subject's measures are personal."""
    return list(map(_job_for, awaited_rest(subject)))


def request_calibration(subject: Subject) -> list[Job]:
    """The jobs that must end before the subject's calibration is all as this version reads it."""
    jobs = (_job_for(recording) for recording in unmeasured(subject) if recording.segments)
    return [job for job in jobs if job.is_active]


def request_measures(recording: Recording) -> Job | None:
    """The job that the recording's measures wait for, or None if they are there."""
    first = request_rest(recording.subject)
    if recording.reading and not recording.is_measured:
        return _job_for(recording)
    return first[0] if first else None


def measure_when_idle() -> None:
    """Take up one recording that an earlier version read, unless that would hold anyone up."""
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


def set_mirrored(recording: Recording, mirrored: bool) -> None:
    begin_change(recording.subject_id)
    recording.mirrored = mirrored


def _shows_rest(recording: Recording) -> bool:
    return any(segment.expression == NEUTRAL for segment in recording.segments)


def _job_for(recording: Recording) -> Job:
    """One that has failed or been cancelled waits for someone to try again."""
    job = latest_job(Kind.MEASURE, recording.subject_id, recording.id)
    if job is None or job.state == State.DONE:
        job = add_job(Kind.MEASURE, recording.subject_id, recording.id)
    return job
