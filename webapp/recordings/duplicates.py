"""The same video under several subjects. That is right only if it shows each of them."""

from collections.abc import Iterable, Sequence

from sqlalchemy import select

from engine.errors import InputError
from webapp.database import db
from webapp.recordings.models import Recording
from webapp.studies.models import Study
from webapp.subjects.models import Subject

MAX_NAMED = 3


class SharedVideo(InputError):
    """Its message is a question for the user."""


def others_with(checksum: str, subject_id: str) -> Sequence[Subject]:
    """In every study, so not for a page."""
    query = select(Subject).join(Recording).where(Recording.checksum == checksum)
    return db.session.scalars(query.where(Subject.id != subject_id)).all()


def ask_if_shared(subject: Subject, studies: Sequence[Study], checksum: str) -> None:
    """Only `studies` count: even a question would reveal what another study holds."""
    others = [other.code for other in others_with(checksum, subject.id) if other.study in studies]
    if others:
        raise SharedVideo(
            f"The same video is already stored for {some_of(others)}. "
            f"Does it show {subject.code} too?"
        )


def some_of(codes: Iterable[str]) -> str:
    ordered = sorted(codes)
    return ", ".join(ordered[:MAX_NAMED]) + (" and others" if ordered[MAX_NAMED:] else "")
