"""A recording's pair, condition and side of the picture, from a manifest or from a person."""

from collections.abc import Mapping

from sqlalchemy import select

from engine.errors import InputError
from femap.manifest import Seat, conversation_key, conversation_title
from femap.names import speller
from webapp.database import db
from webapp.jobs.kinds import Kind
from webapp.jobs.service import add_job
from webapp.pages import merged
from webapp.recordings.models import Recording
from webapp.subjects.models import Subject
from webapp.subjects.service import begin_change


def check_listed_seat(recording: Recording, seat: Seat) -> str | None:
    """Describe what a manifest's seat would replace, or raise if a person has decided otherwise."""
    notes = []
    if seat.pair and not _has_pair(recording, seat):
        was = conversation_title(recording.pair, recording.condition, None)
        if recording.is_paired_by_hand:
            done = f"put in the pair “{was}”" if was else "taken out of its pair"
            raise InputError(f"It was {done} in the browser, and stays so. Change it there.")
        notes += [f"replaces the pair “{was}”"] * bool(was)
    if _changes_side(recording, seat):
        if recording.confirmed and (stored := _side_followed(recording)) not in (None, seat.face):
            raise InputError(
                f"The face on the {stored} was confirmed as {recording.subject.code}, "
                "and stays. Change it on the recording's page."
            )
        notes += [f"replaces the face on the {recording.side}"] * bool(recording.side)
    return "; ".join(notes) or None


def take_listed_seat(recording: Recording, seat: Seat) -> None:
    """Store a manifest's seat, after `begin_change`. An empty cell changes nothing."""
    check_listed_seat(recording, seat)
    if seat.pair and not _has_pair(recording, seat):
        _set_pair(recording, seat)
    if _changes_side(recording, seat):
        recording.side = seat.face
        if len(recording.people) != 1 and not recording.confirmed:
            add_job(Kind.READ, recording.subject_id, recording.id)


def take_typed_pair(recording: Recording, form: Mapping[str, str]) -> None:
    """Store the pair and the condition that a person typed. An empty pair unpairs the recording."""
    begin_change(recording.subject_id)
    seat = Seat.parse(merged(form, {"pair": recording.pair, "condition": recording.condition}))
    if seat.pair and not recording.for_analysis:
        raise InputError("This recording is calibration only, so it cannot be in a pair.")
    if not _has_pair(recording, seat):
        _set_pair(recording, seat)
        recording.is_paired_by_hand = True


def _has_pair(recording: Recording, seat: Seat) -> bool:
    stored = conversation_key(recording.pair, recording.condition, None)
    return stored == conversation_key(seat.pair, seat.condition, None)


def _changes_side(recording: Recording, seat: Seat) -> bool:
    return seat.face not in (None, recording.side)


def _side_followed(recording: Recording) -> str | None:
    """Return the subject's side relative to the other person longest in view, or None."""
    placed = [person for person in recording.people if person["places"]]
    own = [person for person in recording.choice or recording.followed if person["places"]]
    others = sorted((p for p in placed if p not in own), key=lambda p: -(p["seconds"] or 0))
    if not (own and others):
        return None
    return "left" if own[0]["places"][0][1] < others[0]["places"][0][1] else "right"


def _set_pair(recording: Recording, seat: Seat) -> None:
    """Set the pair and the condition, spelt as they already are in the study."""
    others = Subject.study_id == recording.subject.study_id, Recording.id != recording.id
    query = select(Recording.pair, Recording.condition).distinct().join(Subject).where(*others)
    known = db.session.execute(query).all()
    recording.pair = seat.pair and speller(row.pair for row in known)(seat.pair)
    recording.condition = seat.condition and speller(row.condition for row in known)(seat.condition)
