"""Removing a recording."""

from functools import partial

from blinker import Signal

from webapp import storage
from webapp.database import after_commit, db
from webapp.recordings.models import Recording
from webapp.recordings.service import recordings_changed
from webapp.subjects.service import lock_subject

removing = Signal()
"""Sent with the recording, under its subject's lock, so that what was made from it goes too."""


def remove_recording(recording: Recording) -> None:
    subject = recording.subject
    after_commit(partial(storage.remove, recording.folder))
    lock_subject(subject.id)
    removing.send(recording)
    db.session.delete(recording)
    db.session.flush()
    recordings_changed.send(subject)
    db.session.commit()
