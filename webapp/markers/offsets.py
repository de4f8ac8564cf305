"""Each recording's offset, which is added to the onsets of logs."""

from sqlalchemy import select

from engine.errors import InputError
from femap.times import parse_offset
from webapp.database import db
from webapp.markers.models import Offset
from webapp.pages import merged
from webapp.recordings.models import Recording
from webapp.subjects.service import begin_change, lock_subject


def offset_of(recording: Recording) -> float:
    stored = _stored(recording)
    return stored.seconds if stored else 0.0


def set_offset(recording: Recording, seconds: float, *, is_from_manifest: bool = False) -> None:
    """Store a recording's offset. Zero is stored too, so that a manifest cannot undo a reset."""
    begin_change(recording.subject_id)
    offset = _stored(recording) or Offset(recording_id=recording.id)
    offset.seconds, offset.is_from_manifest = seconds, is_from_manifest
    db.session.add(offset)


def take_typed_offset(recording: Recording, typed: str, shown: str | None) -> None:
    """Store what a person typed in place of `shown`, unless someone else has changed that."""
    begin_change(recording.subject_id)
    form = {"offset": typed} | ({} if shown is None else {"was_offset": shown})
    text = merged(form, {"offset": seconds_text(offset_of(recording))})["offset"]
    set_offset(recording, parse_offset(text.strip() or "0"))


def check_listed_offset(recording: Recording, seconds: float | None) -> str | None:
    """Return a note if a manifest's offset replaces an earlier manifest's, or else None.

    Raise if it would replace an offset that a person set.
    """
    stored = _stored(recording)
    if stored is None or seconds in (None, stored.seconds):
        return None
    was = seconds_text(stored.seconds)
    if not stored.is_from_manifest:
        raise InputError(
            f"Its offset was set to {was} s in the browser, and stays. Change it there."
        )
    return f"replaces the offset of {was} s"


def take_listed_offset(recording: Recording, seconds: float | None) -> str | None:
    """Store a manifest's offset, and return the note from `check_listed_offset`."""
    if seconds is None:
        return None
    lock_subject(recording.subject_id)
    note = check_listed_offset(recording, seconds)
    if note or not _stored(recording):
        set_offset(recording, seconds, is_from_manifest=True)
    return note


def seconds_text(seconds: float) -> str:
    return f"{seconds:f}".rstrip("0").rstrip(".")


def _stored(recording: Recording) -> Offset | None:
    return db.session.scalar(select(Offset).filter_by(recording_id=recording.id))
