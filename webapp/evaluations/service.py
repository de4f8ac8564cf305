"""A subject's evaluations, and the reference episodes that they are scored against."""

import hashlib
from collections.abc import Collection, Sequence
from dataclasses import dataclass

from sqlalchemy import select

from webapp.accounts.service import account_names
from webapp.analyses.models import Span, SpanKind
from webapp.analyses.spans import Mark, spans_of
from webapp.database import db
from webapp.evaluations.models import Evaluation
from webapp.jobs.kinds import Kind
from webapp.jobs.models import Job
from webapp.jobs.service import add_job
from webapp.recordings.models import Recording
from webapp.recordings.service import recordings_of
from webapp.subjects.models import Subject
from webapp.training.models import ModelStatus, StoredModel
from webapp.training.service import ORIGIN, latest_model, trained_model


def latest_evaluation(subject: Subject) -> Evaluation | None:
    """Return the evaluation of the latest adopted model that has one."""
    query = select(Evaluation).join(Evaluation.model)
    query = query.filter_by(subject_id=subject.id, status=ModelStatus.ADOPTED)
    return db.session.scalar(query.order_by(ORIGIN.desc(), StoredModel.number.desc()).limit(1))


def why_stale(evaluation: Evaluation) -> str | None:
    subject = evaluation.model.subject
    if evaluation.model is not latest_model(subject):
        return f"These scores are for model {evaluation.model.number}, and there is a newer one."
    if evaluation.references_digest != digest_of(marked_recordings(subject), doubted(subject)):
        return (
            "The reference episodes have changed since these scores were made, or which "
            "recordings are doubted."
        )
    return None


def request_evaluation(subject: Subject) -> Job:
    trained_model(subject)
    return add_job(Kind.EVALUATE, subject.id)


@dataclass(frozen=True)
class Marked:
    """A recording with its reference episodes, and where they came from."""

    recording: Recording
    episodes: list[Mark]
    origins: list[str]


def marked_recordings(subject: Subject) -> list[Marked]:
    names = account_names()

    def origin(span: Span) -> str:
        how = f"imported from {span.imported_from}" if span.imported_from else "marked"
        return f"{how} by {names[span.author_id]}" if span.author_id else how

    return [
        Marked(
            recording,
            [Mark(span.start, span.end, span.name) for span in spans],
            sorted({origin(span) for span in spans}),
        )
        for recording in recordings_of(subject)
        if recording.reading and (spans := spans_of(recording, SpanKind.REFERENCE))
    ]


def doubted(subject: Subject) -> set[str]:
    """Return the checksums of the recordings that would be scored if they were not doubted."""
    return {
        recording.checksum
        for recording in recordings_of(subject)
        if recording.is_doubted and (recording.segments or spans_of(recording, SpanKind.REFERENCE))
    }


def digest_of(marked: Sequence[Marked], doubted: Collection[str]) -> str:
    plain = sorted((m.recording.reading, list(map(tuple, m.episodes))) for m in marked)
    return hashlib.sha256(repr([*plain, *sorted(doubted)]).encode()).hexdigest()
