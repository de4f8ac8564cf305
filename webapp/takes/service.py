"""The takes in a subject's alternating recordings, and a person's corrections of them."""

from dataclasses import dataclass

from sqlalchemy import delete

from engine.errors import InputError
from webapp.database import db
from webapp.jobs.kinds import Kind
from webapp.jobs.service import active_jobs
from webapp.labelling.service import current_tree, request_categories
from webapp.recordings.calibration import current_sources, has_takes, recordings_in
from webapp.recordings.models import Recording
from webapp.recordings.takes import CorrectedTakes, Takes, corrected_takes
from webapp.recordings.times import clock
from webapp.subjects.models import Subject
from webapp.subjects.service import begin_change

CHANGED_MEANWHILE = "These takes have changed since the page showed them, so nothing was saved."


@dataclass(frozen=True)
class RecordingTakes:
    recording: Recording
    expression: str | None
    takes: Takes | None  # None until categories are found from the recording as it is now
    is_corrected: bool
    alternates: bool  # if not, corrections are kept in case it alternates again


def takes_of(subject: Subject) -> list[RecordingTakes]:
    """Return the takes of each calibration recording that alternates or has corrections."""
    sources, tree = current_sources(subject), current_tree(subject)
    recordings, corrected = recordings_in(sources), corrected_takes(subject.id)
    listed = []
    for source in sources:
        recording = recordings[source["recording"]]
        alternates = has_takes(source) and not recording.is_still
        if alternates or recording.id in corrected:
            found = tree.takes.get(recording.id) if tree and source in tree.sources else None
            takes, is_corrected = corrected.get(recording.id, found), recording.id in corrected
            listed.append(
                RecordingTakes(recording, source["expression"], takes, is_corrected, alternates)
            )
    return listed


def replace_take(recording: Recording, old: list[int] | None, new: list[int] | None) -> None:
    """Replace the take `old` with `new`. With no `old` this adds one; with no `new`, removes it."""
    if new and not recording.stored_faces.usable(*new):
        raise InputError("That take has no face that is seen well enough to learn from.")
    takes = _lock(recording)
    if old and old not in takes:
        raise InputError(CHANGED_MEANWHILE)
    if new == old:
        return
    others = [take for take in takes if take != old]
    if new:
        for start, end in others:
            if start < new[1] and new[0] < end:
                raise InputError(
                    f"Takes cannot overlap, and there is one from {clock(start)} to {clock(end)}."
                )
        others = sorted([*others, new])
    if sum(end - start for start, end in others) >= recording.ticks:
        raise InputError(
            "That leaves no rest between takes. If the expression is there throughout, set the "
            "recording's pattern to held."
        )
    _store(recording, others)


def discard_corrections(recording: Recording, shown: str) -> None:
    """Go back to the takes that the app finds.

    `shown` is the text of the takes that the user's page showed. Raise if they have changed since.
    """
    if str(_lock(recording)) != shown:
        raise InputError(CHANGED_MEANWHILE)
    _store(recording, None)


def _lock(recording: Recording) -> Takes:
    """Take the subject's lock, and return the recording's takes."""
    begin_change(recording.subject_id)
    own = next((t for t in takes_of(recording.subject) if t.recording is recording), None)
    if own is None or not own.alternates:
        raise InputError(
            "Only a calibration recording of one expression in turn with neutral has takes."
        )
    if own.takes is None:
        raise InputError("Its takes are not known until the categories have been found again.")
    return own.takes


def _store(recording: Recording, takes: Takes | None) -> None:
    db.session.execute(delete(CorrectedTakes).filter_by(recording_id=recording.id))
    if takes is not None:
        db.session.add(CorrectedTakes(recording_id=recording.id, takes=takes))
    # A search that a person requested starts over by itself when the takes change, so it needs no
    # second job.
    is_requested = any(job.options for job in active_jobs(recording.subject_id, Kind.CATEGORIES))
    if not is_requested and (tree := current_tree(recording.subject)):
        request_categories(recording.subject, tree.preset, tree.seed)
