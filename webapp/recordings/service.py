"""A subject's recordings: their names, and what of them is calibration."""

from collections.abc import Iterable, Sequence
from pathlib import Path

from sqlalchemy import select
from sqlalchemy.orm import selectinload

from engine.errors import InputError
from femap.events import RecordingInfo
from femap.files import checksum_of
from femap.labels import CalibrationLabel
from femap.names import name_key, path_parts, shortest_names, speller
from webapp.database import db, once_per_snapshot
from webapp.recordings.models import Recording, Segment
from webapp.recordings.times import clock
from webapp.studies.models import Study
from webapp.studies.service import use_label
from webapp.subjects.models import Subject
from webapp.subjects.service import begin_change, until_changed

MAX_NAMED = 3


@once_per_snapshot
def recordings_of(subject: Subject) -> Sequence[Recording]:
    query = select(Recording).filter_by(subject_id=subject.id).order_by(Recording.created_at)
    return db.session.scalars(query.options(selectinload(Recording.segments))).all()


def describe(recording: Recording, shows: CalibrationLabel) -> None:
    """Make a whole recording calibration, with the given expression and pattern."""
    expression = use_label(recording.study, shows.expression) if shows.expression else None
    segment = recording.whole_segment or Segment(start=0)
    segment.expression, segment.pattern = expression, shows.pattern
    recording.segments = [segment]  # this replaces any taught stretches


def set_visit(recording: Recording, visit: str | None) -> None:
    begin_change(recording.subject_id)
    recording.visit = spelt_as_in_study(visit, recording)


def set_confirmed(recording: Recording, confirmed: bool) -> None:
    """Record or withdraw a person's confirmation that the recording shows its subject."""
    begin_change(recording.subject_id)
    recording.confirmed = confirmed
    if confirmed:
        recording.is_close = False
    elif recording.choice:
        recording.choice, recording.is_close = [], True


def spelt_as_in_study(visit: str | None, recording: Recording) -> str | None:
    others = Subject.study_id == recording.subject.study_id, Recording.id != recording.id
    known = select(Recording.visit).distinct().join(Recording.subject).where(*others)
    return visit and speller(db.session.scalars(known))(visit)


def add_stretch(recording: Recording, start: int, end: int, label: str) -> None:
    if not recording.stored_faces.usable(start, end):
        raise InputError("That stretch has no face that is seen well enough to learn from.")
    begin_change(recording.subject_id)
    if recording.is_doubted:
        raise InputError("This recording seems to show someone else. Confirm who it is first.")
    if recording.whole_segment and not recording.is_unposed_calibration:
        raise InputError("This whole recording is calibration already. Relabel its categories.")
    for other in recording.segments:
        if other.end is not None and other.start < end and start < other.end:
            raise InputError(
                f"{clock(other.start)} to {clock(other.end)} is calibration already, as "
                f"{other.expression}. Remove that stretch first."
            )
    expression = use_label(recording.study, label)
    recording.segments.append(Segment(start=start, end=end, expression=expression, pattern="held"))


def remove_segment(segment: Segment) -> None:
    recording = segment.recording
    begin_change(recording.subject_id)
    recording.segments.remove(segment)
    recording.for_analysis = True  # or no page would list it


def source_path(recording: Recording) -> tuple[str, ...]:
    return (*path_parts(recording.source_folder), recording.name)


def info_of(recording: Recording) -> RecordingInfo:
    """Describe a recording for the library's events, without its offset and omissions."""
    subject = recording.subject
    return RecordingInfo(
        *(recording.id, subject.code, subject.group or "", recording.visit or ""),
        path=source_path(recording),
        ticks=recording.ticks if recording.reading else None,
        lead_in=recording.lead_in,
        checksum=recording.checksum,
        is_for_trials=recording.for_analysis and not recording.is_posed,
    )


@once_per_snapshot
def recording_names(subject: Subject) -> dict[str, str]:
    """Return the name that tables and pages give each of a subject's recordings, by its id."""
    recordings = recordings_of(subject)
    names = shortest_names([source_path(recording) for recording in recordings])
    return {recording.id: name for recording, name in zip(recordings, names, strict=True)}


_cached_names = until_changed(recording_names)


def name_of(recording: Recording) -> str:
    return _cached_names(recording.subject).get(recording.id, recording.name)


def recording_named(subject: Subject, name: str) -> Recording:
    """Find a subject's recording by the path of its file, or by the name that tables give it."""
    recordings, checksum = recordings_of(subject), Path(name).is_file() and checksum_of(Path(name))
    found = [r for r in recordings if r.checksum == checksum] or [
        r for r in recordings if name_key(name_of(r)) == name_key(name)
    ]
    if len(found) != 1:
        raise InputError(
            f"{subject.code} has {'several recordings' if found else 'no recording'} “{name}”. "
            f"Give the path of its file, or one of: {some_of(map(name_of, recordings))}."
        )
    return found[0]


class SharedVideo(InputError):
    """Another subject has the same video. The message asks the user whether it shows both."""


def others_with(checksum: str, subject_id: str) -> Sequence[Subject]:
    """Return the other subjects who have this file.

    It searches every study, so never show the result on a page.
    """
    query = select(Subject).join(Recording).where(Recording.checksum == checksum)
    return db.session.scalars(query.where(Subject.id != subject_id)).all()


def sharing_videos(
    subject: Subject, studies: Sequence[Study], checksum: str | None = None
) -> list[str]:
    """Return the codes of other subjects who have this video, or any of the subject's.

    Only `studies` count: even a question would reveal what another study holds.
    """
    own = [checksum] if checksum else select(Recording.checksum).filter_by(subject_id=subject.id)
    query = select(Subject.code).distinct().join(Recording).where(Recording.checksum.in_(own))
    query = query.where(Subject.id != subject.id, Subject.study_id.in_([s.id for s in studies]))
    return sorted(db.session.scalars(query))


def ask_if_shared(subject: Subject, studies: Sequence[Study], checksum: str) -> None:
    if others := sharing_videos(subject, studies, checksum):
        raise SharedVideo(
            f"The same video is already stored for {some_of(others)}. "
            f"Does it show {subject.code} too?"
        )


def some_of(codes: Iterable[str]) -> str:
    """Join the first few names in sorted order, with "and others" if there are more."""
    ordered = sorted(codes)
    return ", ".join(ordered[:MAX_NAMED]) + (" and others" if ordered[MAX_NAMED:] else "")
