"""A subject's analyses, and which are due."""

from sqlalchemy import select

from webapp.analyses.models import StoredAnalysis
from webapp.database import db
from webapp.jobs.kinds import Kind
from webapp.jobs.service import add_job, latest_jobs
from webapp.recordings.models import Recording
from webapp.recordings.service import recordings_of
from webapp.subjects.models import Subject
from webapp.subjects.service import begin_change
from webapp.training.models import StoredModel
from webapp.training.service import latest_model, trained_model


def analyses_of(subject: Subject) -> dict[str, StoredAnalysis]:
    """Each recording's analysis by the latest model that has made one, by the recording's id."""
    query = (
        select(StoredAnalysis)
        .join(StoredAnalysis.recording)
        .join(StoredAnalysis.model)
        .where(Recording.subject_id == subject.id, StoredAnalysis.reading == Recording.reading)
        .order_by(Recording.created_at, StoredModel.number)
    )
    return {analysis.recording_id: analysis for analysis in db.session.scalars(query)}


def analysis_of(recording: Recording) -> StoredAnalysis | None:
    return analyses_of(recording.subject).get(recording.id)


def queue_analyses(subject: Subject) -> None:
    """Add a job for each recording that the latest model has yet to analyse."""
    model = latest_model(subject)
    if model is None:
        return
    first = model.stands_for or model.number  # an upgrade alone replaces no result
    done = {id_ for id_, each in analyses_of(subject).items() if each.model.number >= first}
    # One that failed or was cancelled waits to be retried, or for the next model.
    held = {
        id_
        for id_, job in latest_jobs(subject.id, Kind.READ, Kind.ANALYSE).items()
        if job.is_active or (job.has_stopped and job.created_at > model.created_at)
    }
    for recording in recordings_of(subject):
        if recording.for_analysis and recording.reading and recording.id not in done | held:
            add_job(Kind.ANALYSE, subject.id, recording.id)


def request_analysis(recording: Recording) -> None:
    """Queue an analysis by the latest model, even if an earlier attempt was stopped."""
    model = trained_model(recording.subject)
    begin_change(recording.subject_id)
    recording.for_analysis = True
    analysis = analysis_of(recording)
    if recording.reading and not (analysis and analysis.model is model):
        add_job(Kind.ANALYSE, recording.subject_id, recording.id)


def trained_on(analysis: StoredAnalysis) -> list[tuple[int, int]]:
    """The (start, end) ticks of the recording that were part of the model's calibration."""
    recording = analysis.recording
    return [
        (source["start"], source["end"] or recording.ticks)
        for source in analysis.model.sources
        if analysis.model.checksums[source["recording"]] == recording.checksum
    ]
