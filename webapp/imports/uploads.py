"""Files that arrive in chunks, straight into the subject's folder, and can be resumed."""

import posixpath
import re
from collections.abc import Iterable, Sequence
from functools import partial
from pathlib import Path, PurePath
from typing import IO

from sqlalchemy import delete, select

from engine.errors import InputError
from engine.labels import NEUTRAL
from femap.labels import SPELLINGS, CalibrationLabel
from femap.manifest import Seat
from webapp import storage
from webapp.database import after_commit, db
from webapp.imports.storing import add_recording, check_size, restore_folder
from webapp.recordings.models import Recording, Upload
from webapp.recordings.service import ask_if_shared
from webapp.storage import check_room
from webapp.studies.models import Study
from webapp.subjects.models import Subject

CHUNK_BYTES = 4 * 2**20

HINTS = {"smile": "happiness", "smiling": "happiness", "joy": "happiness", "rest": NEUTRAL}


def begin(subject: Subject, name: str, size: int, stamp: str) -> Upload:
    """Start an upload, or return the unfinished upload of the same file."""
    check_size(size)
    restore_folder(subject)
    _drop_abandoned()
    details = {"subject_id": subject.id, "name": name, "size": size, "stamp": stamp}
    upload = db.session.scalar(select(Upload).filter_by(**details))
    check_room(size - received(upload) if upload else size)
    if upload is None:
        upload = Upload(**details)
        db.session.add(upload)
        db.session.flush()
        upload.path.touch(mode=0o600)
    db.session.commit()
    return upload


def received(upload: Upload) -> int:
    return upload.path.stat().st_size if upload.path.exists() else 0


def receive(upload: Upload, offset: int, chunk: IO[bytes], length: int) -> None:
    """Write a chunk at its offset, so that sending one twice does no harm."""
    if not 0 <= offset <= received(upload) or offset + length > upload.size:
        raise InputError("A part of the file arrived out of place. Upload it again.")
    check_room(length)
    db.session.commit()  # hold no transaction while the chunk arrives
    with upload.path.open("r+b") as file:
        file.seek(offset)
        file.write(chunk.read(length))


def finish(
    upload: Upload,
    shows: CalibrationLabel | None,
    visit: str | None,
    folder: str,
    compare_with: Sequence[Study],
    seat: Seat | None = None,
) -> tuple[Recording, bool]:
    """Store a complete upload, and return its recording and whether that is new.

    Raise `SharedVideo` if another subject in the studies `compare_with` has the same file.
    """
    if received(upload) != upload.size:
        raise InputError("Only part of the file arrived. Upload it again to send the rest.")
    try:
        return add_recording(
            upload.subject,
            upload.path,
            posixpath.join(folder, upload.name),
            shows,
            visit=visit,
            seat=seat,
            place=Path.replace,
            vet=partial(ask_if_shared, upload.subject, compare_with),
        )
    finally:
        db.session.rollback()  # discard whatever a refusal left half done
        _drop(upload)
        db.session.commit()


def _drop(upload: Upload) -> None:
    after_commit(partial(upload.path.unlink, missing_ok=True))
    db.session.execute(delete(Upload).filter_by(id=upload.id))


def _drop_abandoned() -> None:
    for upload in db.session.scalars(select(Upload)).all():
        if not upload.path.exists() or storage.is_abandoned(upload.path):
            _drop(upload)
    db.session.commit()


def guess(file_name: str, labels: Iterable[str]) -> CalibrationLabel:
    """Guess a file's label from a name such as `happy_2.mp4` or `P01Angry.MOV`.

    A name with two expressions other than neutral suggests none.
    """
    stem = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", PurePath(file_name).stem)
    words = f" {_words(stem)} "
    known = HINTS | SPELLINGS | {label: label for label in labels}
    found = {
        label for word, label in known.items() if _words(word) and f" {_words(word)} " in words
    }
    if len(found) > 1:
        found.discard(NEUTRAL)  # as in neutral-happy.mp4
    expression = found.pop() if len(found) == 1 else None
    return CalibrationLabel.parse(expression, "held" if " held " in words else None)


def _words(text: str) -> str:
    return " ".join(re.findall(r"[^\W\d_]+", text.lower()))
