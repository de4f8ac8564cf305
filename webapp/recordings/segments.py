"""Stretches of a recording that are added to calibration on their own. The caller commits."""

from engine.errors import InputError
from webapp.recordings.face_store import StoredFaces
from webapp.recordings.models import Recording, Segment
from webapp.recordings.service import recordings_changed
from webapp.recordings.times import clock
from webapp.studies.labels import use_label
from webapp.subjects.service import lock_subject


def add_stretch(recording: Recording, start: int, end: int, label: str) -> None:
    if not StoredFaces.usable(recording.faces_folder, start, end):
        raise InputError("That stretch has no face that is seen well enough to learn from.")
    lock_subject(recording.subject_id)
    for other in recording.segments:
        if other.end is None:
            raise InputError("This whole recording is calibration already. Relabel its categories.")
        if other.start < end and start < other.end:
            raise InputError(
                f"{clock(other.start)} to {clock(other.end)} is calibration already, as "
                f"{other.expression}. Remove that stretch first."
            )
    expression = use_label(recording.study, label)
    recording.segments.append(Segment(start=start, end=end, expression=expression, pattern="held"))


def remove_segment(segment: Segment) -> None:
    recording = segment.recording
    lock_subject(recording.subject_id)
    recording.segments.remove(segment)
    recording.for_analysis = True  # or no page would list it
    recordings_changed.send(recording.subject)
