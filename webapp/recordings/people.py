"""Which of the people in a recording is its subject."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from statistics import median
from typing import TYPE_CHECKING

from sqlalchemy import select

from engine.errors import InputError
from engine.face.doubts import pooled
from engine.face.likeness import Likeness
from engine.face.people import SubjectChoice, choose_subject
from webapp.database import db
from webapp.jobs.kinds import Kind
from webapp.jobs.models import ACTIVE, Job
from webapp.jobs.service import active_jobs, add_job
from webapp.recordings.models import PersonInView, Recording, own_recordings
from webapp.subjects.models import Subject
from webapp.subjects.service import begin_change

if TYPE_CHECKING:
    from engine.face.reader import FaceReader

MAX_LISTED = 12
_PARTNER = 0.5  # a third person in view for this share of the second's time may be the partner


def subject_likeness(subject: Subject) -> Likeness | None:
    """Return how the subject looks in all the recordings that seem to be theirs."""
    return pooled([each.likeness for each in own_recordings(subject)])


def likeness_for_reading(subject: Subject, besides: str | None = None) -> Likeness | None:
    """Return the likeness by which a new reading recognises the subject.

    It comes from calibration and confirmed recordings, or else from the first recording. Other
    recordings are read in parallel, so using them would make the choice depend on the number of
    workers.
    """
    own = [each for each in own_recordings(subject) if each.id != besides]
    return pooled([each.likeness for each in [r for r in own if r.is_vouched] or own[:1]])


def choose(
    reader: "FaceReader", recording: Recording, taken: Collection[int] = ()
) -> SubjectChoice:
    """Choose the subject by the manifest's side, or else by likeness and time in view.

    The second way avoids the people that other subjects have `taken`.
    """
    if len(reader.people) < 2:
        return choose_subject(reader.people)
    if recording.side and (seated := _on_side(reader, recording.side)):
        return seated
    others = select(Recording).join(Subject).where(Subject.study_id == recording.subject.study_id)
    others = others.where(Recording.checksum == recording.checksum, Recording.id != recording.id)
    found = (find(reader, other.followed) for other in db.session.scalars(others))
    known = likeness_for_reading(recording.subject, besides=recording.id)
    choice = choose_subject(reader.people, known, {*taken}.union(*found))
    return choice._replace(is_close=True) if recording.side else choice


def _on_side(reader: "FaceReader", side: str) -> SubjectChoice | None:
    """Choose by side between the person longest in view and the one longest beside them.

    Return None if nobody is ever beside that person. The choice is close if there is a third
    person, or if the two do not keep to their sides.
    """
    people = reader.people
    ranked = sorted(range(len(people)), key=lambda i: (people[i].is_photo, -people[i].faces))
    beside = [i for i in ranked[1:] if people[i].meets(people[ranked[0]])]
    if not beside:
        return None
    across = {i: [x for _, x, _ in reader.places_of(people[i])] for i in (ranked[0], beside[0])}
    left, right = sorted(across, key=lambda i: median(across[i]))
    own, other = (left, right) if side == "left" else (right, left)
    # Include anyone who clearly looks the same, such as the same person after a cut.
    numbers = choose_subject(people, people[own].likeness).numbers
    numbers = numbers if own in numbers and other not in numbers else [own]
    rest = (people[i] for i in ranked if i not in (*numbers, other) and not people[i].is_photo)
    has_third = any(each.faces >= _PARTNER * people[beside[0]].faces for each in rest)
    return SubjectChoice(numbers, has_third or max(across[left]) > min(across[right]))


def find(reader: "FaceReader", people: Sequence[PersonInView]) -> list[int]:
    """Return this reading's numbers for people of an earlier one, or [] unless all are found."""
    found = {reader.person_at(person["places"]) for person in people}
    numbers = sorted(number for number in found if number is not None)
    return [] if None in found or reader.are_together(numbers) else numbers


def list_people(reader: "FaceReader", choice: SubjectChoice) -> dict[int, PersonInView]:
    """Describe the chosen people and those who are longest in view, by the reader's numbers."""
    people = reader.people
    ranked = sorted(range(len(people)), key=lambda i: (i not in choice.numbers, -people[i].faces))
    listed = sorted(ranked[: max(MAX_LISTED, len(choice.numbers))])
    return {
        i: PersonInView(
            seconds=reader.seconds_of(people[i]),
            places=reader.places_of(people[i]),
            beside=[n for n, j in enumerate(listed) if j != i and people[i].meets(people[j])],
            followed=i in choice.numbers,
        )
        for i in listed
    }


def pick_people(recording: Recording, numbers: Collection[int], listing: str | None) -> None:
    """Record a user's choice of which people are the subject, and read again if needed.

    `listing` is the token of the list of people that the user saw.
    """
    begin_change(recording.subject_id)
    people = recording.people
    if active_jobs(recording.subject_id, Kind.READ, Kind.REPAIR, recording_id=recording.id):
        raise InputError("It is being read. Choose again when that has finished.")
    if listing != recording.listing:
        raise InputError("It has been read again in the meantime. Look at the faces once more.")
    if not numbers:
        raise InputError(f"Tick the face of {recording.subject.code}.")
    if not all(0 <= number < len(people) for number in numbers):
        raise InputError("There is no such face in this recording.")
    if not all(people[number]["places"] for number in numbers):
        raise InputError("This version has yet to read it again. Choose when it has done so.")
    if any(other in numbers for number in numbers for other in people[number]["beside"]):
        raise InputError("Those faces are in view at the same time, so they are not one person.")
    recording.choice = [person for number, person in enumerate(people) if number in numbers]
    recording.confirmed, recording.is_close = True, False
    if recording.choice != recording.followed:
        add_job(Kind.READ, recording.subject_id, recording.id)


def shared_readings() -> dict[str, set[str]]:
    """Map each active first reading's job id to those of others on the same video in its study."""
    first = (
        select(Job.id, Recording.checksum, Subject.study_id)
        .join(Recording, Job.recording_id == Recording.id)
        .join(Subject, Job.subject_id == Subject.id)
        .where(Job.kind == Kind.READ, Job.state.in_(ACTIVE), Recording.reading.is_(None))
    )
    jobs: dict[tuple[str, str], set[str]] = defaultdict(set)
    for job_id, checksum, study_id in db.session.execute(first):
        jobs[checksum, study_id].add(job_id)
    return {job: same - {job} for same in jobs.values() if len(same) > 1 for job in same}
