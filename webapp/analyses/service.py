"""Finding a subject's analyses, and queueing those that are due."""

from collections.abc import Iterable

from sqlalchemy import ColumnElement, select

from webapp.analyses.models import StoredAnalysis
from webapp.database import db
from webapp.jobs.kinds import Kind
from webapp.jobs.service import active_jobs, add_job, latest_jobs
from webapp.recordings.models import Recording
from webapp.recordings.service import recordings_of
from webapp.subjects.models import Subject
from webapp.subjects.service import begin_change
from webapp.training.models import ModelStatus, StoredModel
from webapp.training.service import ORIGIN, latest_model, trained_model, waiting_model


def analyses_of(subject: Subject) -> dict[str, StoredAnalysis]:
    """Return each recording's analysis by the latest adopted model that has one, by its id."""
    return _latest(subject, StoredModel.status == ModelStatus.ADOPTED)


def analyses_before(model: StoredModel) -> dict[str, StoredAnalysis]:
    """Return the analyses by the adopted models that came before this one, by recording id."""
    return _latest(model.subject, StoredModel.status == ModelStatus.ADOPTED, model.origin > ORIGIN)


def analyses_by(model: StoredModel) -> dict[str, StoredAnalysis]:
    """Return the analyses by a model, by recording id.

    Those by the same model before or after an upgrade count too, since an upgrade alone replaces no
    result.
    """
    return _latest(model.subject, ORIGIN.in_([model.origin]))


def _latest(subject: Subject, *conditions: ColumnElement[bool]) -> dict[str, StoredAnalysis]:
    query = (
        select(StoredAnalysis)
        .join(StoredAnalysis.recording)
        .join(StoredAnalysis.model)
        .where(Recording.subject_id == subject.id, StoredAnalysis.reading == Recording.reading)
        .where(*conditions)
        .order_by(Recording.created_at, ORIGIN, StoredModel.number)
    )
    return {analysis.recording_id: analysis for analysis in db.session.scalars(query)}


def analysis_of(recording: Recording) -> StoredAnalysis | None:
    return analyses_of(recording.subject).get(recording.id)


def queue_analyses(subject: Subject) -> None:
    """Add a job for each recording that the model in use, and then a waiting one, has not read."""
    if model := latest_model(subject):
        _queue(model, [r.id for r in recordings_of(subject) if r.for_analysis and r.reading])
    if (waiting := waiting_model(subject)) and waiting.is_runnable:
        _queue(waiting, analyses_of(subject), {"model": waiting.id})


def _queue(
    model: StoredModel, recording_ids: Iterable[str], options: dict[str, str] | None = None
) -> None:
    done = analyses_by(model).keys()
    # A job that failed or was cancelled is queued again only by a retry or for a newer model.
    held = {
        id_
        for id_, job in latest_jobs(model.subject_id, Kind.READ, Kind.ANALYSE).items()
        if job.is_active or (job.has_stopped and job.created_at > model.created_at)
    }
    for id_ in recording_ids:
        if id_ not in done and id_ not in held:
            add_job(Kind.ANALYSE, model.subject_id, id_, **options or {})


def request_analysis(recording: Recording) -> None:
    """Queue an analysis by the latest model, even if an earlier attempt was stopped."""
    model = trained_model(recording.subject)
    begin_change(recording.subject_id)
    recording.for_analysis = True
    analysis = analysis_of(recording)
    if recording.reading and not (analysis and analysis.model is model):
        add_job(Kind.ANALYSE, recording.subject_id, recording.id)


def request_reanalysis(subject: Subject) -> int:
    """Queue the recordings that an earlier version analysed, and return their number."""
    old = [each.recording for each in analyses_of(subject).values() if not each.model.is_runnable]
    for recording in old:
        if not active_jobs(subject.id, Kind.ANALYSE, recording_id=recording.id):
            add_job(Kind.ANALYSE, subject.id, recording.id)
    return len(old)


def trained_on(analysis: StoredAnalysis) -> list[tuple[int, int]]:
    """Return the (start, end) ticks of the recording that the analysis's model was trained on."""
    recording = analysis.recording
    stretches: list[tuple[int, int]] = []
    for source in analysis.model.sources:
        if analysis.model.checksums[source["recording"]] == recording.checksum:
            adjoins = stretches and stretches[-1][1] == source["start"]
            start = stretches.pop()[0] if adjoins else source["start"]
            stretches.append((start, source["end"] or recording.ticks))
    return stretches
